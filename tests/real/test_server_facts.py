"""What the client assumes of llama-server and Ollama, held to the real programs."""

import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.programs import CACHE, DIRECT, get, llama_router, llama_server, ollama
from support.project import Project

TASK = {"id": "a", "title": "Write a.py with a function double(n)", "files": ["a.py"], "verify": "true", "attempts": 1}
SUMS = {
    "sums.py": 'def double(n):\n    """Returns n times two."""\n    raise NotImplementedError\n',
    "test_sums.py": "from sums import double\n\nassert double(4) == 8\n",
}
# It makes every reply begin inside a thought, as a thinking model's template does.
THINKING_TEMPLATE = Path(__file__).with_name("thinking.jinja")


def post(url: str, body: dict) -> tuple[int, str]:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    try:
        with DIRECT.open(request, timeout=300) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def chat(server, text="Say yes.", **fields):
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": 8, **fields}
    return post(f"http://{server.address}/v1/chat/completions", body)


def server_details(project):
    return " | ".join(event["detail"] for event in project.events("server"))


def test_llama_server_tells_its_temperature_reports_progress_and_repeats_a_seed():
    with llama_server(options="-c 4096 -np 2 --temp 0.6") as server:
        props = json.loads(get(f"http://{server.address}/props"))
        assert (props["total_slots"], props["default_generation_settings"]["n_ctx"]) == (2, 2048)
        assert round(props["default_generation_settings"]["params"]["temperature"], 2) == 0.6
        assert "prompt_progress" in chat(server, stream=True, return_progress=True)[1]
        settings = {"temperature": 1.5, "max_tokens": 16, "cache_prompt": False}
        replies = [json.loads(chat(server, "Tell a story.", seed=seed, **settings)[1]) for seed in (1, 1, 2)]
        first, again, other = (reply["choices"][0]["message"]["content"] for reply in replies)
        assert first == again != other


def test_llama_server_bounds_thought_turns_it_off_and_takes_it_back():
    with llama_server(options=f"-c 2048 -np 1 --chat-template-file {THINKING_TEMPLATE}") as server:

        def message(**fields):
            reply = chat(server, "Tell a long story.", max_tokens=24, seed=1, **fields)[1]
            return json.loads(reply)["choices"][0]["message"]

        unbounded = message()
        assert unbounded["reasoning_content"] and not unbounded["content"]
        bounded = message(reasoning_budget_tokens=4, thinking_budget_tokens=4)
        assert len(bounded["reasoning_content"]) < len(unbounded["reasoning_content"])
        assert not message(chat_template_kwargs={"enable_thinking": False}).get("reasoning_content")
        said = {"role": "assistant", "content": "Yes.", "reasoning_content": "A plan."}
        history = [{"role": "user", "content": "One"}, said, {"role": "user", "content": "Two"}]
        assert "A plan." in post(f"http://{server.address}/apply-template", {"messages": history})[1]


def test_without_np_four_slots_share_the_window_that_each_reports():
    with llama_server(options="-c 512") as server:
        props = json.loads(get(f"http://{server.address}/props"))
        assert (props["total_slots"], props["default_generation_settings"]["n_ctx"]) == (4, 512)
        with ThreadPoolExecutor() as pool:
            long = {"max_tokens": 100, "ignore_eos": True}
            replies = list(pool.map(lambda word: chat(server, f"{word} " * 200, **long), ["one", "two", "three"]))
        assert any(status == 500 and "Context size has been exceeded" in body for status, body in replies)


def test_llama_server_goes_on_from_a_begun_reply(tmp_path):
    task = {"id": "a", "title": "Implement double", "files": ["sums.py"], "verify": "python3 -B test_sums.py"}
    project = Project(tmp_path, [task], SUMS)
    with llama_server() as server:
        assert project.run("up", f"--model=smollm2@{server.address}").returncode == 0
    assert project.events("attempt_ended")[-1]["strategy"] == "sample"
    assert not any(call.get("error") for call in project.events("model_call"))


def test_a_routers_model_answers_to_its_alias_and_gets_its_real_window(tmp_path):
    project = Project(tmp_path, [TASK])
    with llama_router(tmp_path, f"[smollm2]\nmodel = {CACHE}/smollm2.gguf\nalias = fast\nc = 6144\nnp = 2\n") as router:
        assert project.run("up", f"--model=fast@{router.address}").returncode in (0, 1)
    assert "router, 2 slots: fast (3072 tokens, blocks)" in server_details(project)


def test_a_routers_model_that_cannot_load_blocks_nothing(tmp_path):
    project = Project(tmp_path, [TASK], {".env": "SMALLCODE_MODEL_WAIT=5"})
    (tmp_path / "broken.gguf").write_text("no weights")
    with llama_router(tmp_path, f"[broken]\nmodel = {tmp_path}/broken.gguf\n") as router:
        result = project.run("up", f"--model=broken@{router.address}")
    assert result.returncode == 4 and "failed to load" in result.stdout + result.stderr
    assert not project.events("blocked")


def test_ollama_shows_its_window_once_an_empty_request_has_loaded_the_model():
    with ollama(OLLAMA_CONTEXT_LENGTH="3072") as server:
        url = f"http://{server.address}/api"
        assert json.loads(get(f"{url}/ps"))["models"] == []
        assert post(f"{url}/chat", {"model": "smollm2", "messages": [], "shift": False})[0] == 200
        assert json.loads(get(f"{url}/ps"))["models"][0]["context_length"] == 3072


def test_ollama_takes_think_false_from_any_model_and_shows_a_models_temperature():
    with ollama() as server:
        url = f"http://{server.address}/api"
        asked = {"model": "smollm2", "messages": [{"role": "user", "content": "Hi"}], "options": {"num_predict": 1}}
        assert [post(f"{url}/chat", {**asked, "think": think})[0] for think in (False, True)] == [200, 400]
        status, body = post(f"{url}/chat", {**asked, "model": "missing"})
        assert status == 404 and "model" in body and "not found" in body
        post(f"{url}/create", {"model": "warm", "from": "smollm2", "parameters": {"temperature": 0.6}})
        shown = json.loads(post(f"{url}/show", {"model": "warm"})[1])
        assert ["temperature", "0.6"] in map(str.split, shown["parameters"].splitlines())
