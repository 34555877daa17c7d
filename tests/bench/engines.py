"""The embedded engine beside Ollama, on one model and two threads: `python3 -m bench.engines FILE.gguf`.

Ollama is the one that `.ci/install-servers` provides.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import Request

from support.programs import CACHE, DIRECT, ollama, running
from support.project import BINARY, free_port

CODE = "".join(f"def scale_{n}(value):\n    return value * {n} + 1\n\n" for n in range(12))
THREADS = 2


def ask(address: str, question: str, tokens: int) -> tuple[list[float], int]:
    """The seconds after which each piece of the reply came, and the tokens of the prompt."""
    body = {
        "model": "measured",
        "messages": [{"role": "user", "content": question}],
        "max_tokens": tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    url = f"http://{address}/v1/chat/completions"
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    started, arrivals, usage = time.monotonic(), [], {}
    with DIRECT.open(request, timeout=600) as reply:
        for line in reply:
            if line.startswith(b"data: {"):
                chunk = json.loads(line.removeprefix(b"data: "))
                usage = chunk.get("usage") or usage
                deltas = [choice["delta"] for choice in chunk["choices"]]
                if any(delta.get("content") or delta.get("reasoning") for delta in deltas):
                    arrivals.append(time.monotonic() - started)
    return arrivals, usage["prompt_tokens"]


def report(name: str, address: str) -> None:
    # This loads the model, and puts the template's own words into the server's cache.
    _, cached = ask(address, "Hi", 2)
    arrivals, prompt = ask(address, f"{CODE}Explain each of these functions at length.", 40)
    read = (prompt - cached) / arrivals[0]
    written = (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])
    print(f"{name}: reads {read:.1f} and writes {written:.1f} tokens a second", flush=True)


def embedded(model: Path) -> None:
    port = free_port()
    command = [BINARY, "__serve", model, "measured", port]
    with running(command, f"http://127.0.0.1:{port}/props", RAYON_NUM_THREADS=str(THREADS)):
        report("embedded", f"127.0.0.1:{port}")


def on_ollama(model: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, ollama(OLLAMA_MODELS=folder) as server:
        modelfile = Path(folder, "Modelfile")
        modelfile.write_text(f"FROM {model}\nPARAMETER num_thread {THREADS}\n")
        create = [CACHE / "ollama/bin/ollama", "create", "measured", "-f", modelfile]
        subprocess.run(create, env={"HOME": folder, "OLLAMA_HOST": server.address}, check=True, capture_output=True)
        report("Ollama", server.address)


if __name__ == "__main__":
    for engine in embedded, on_ollama:
        engine(Path(sys.argv[1]).resolve())
