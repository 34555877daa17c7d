"""Real third-party programs, which `.ci/install-servers` and `.ci/install-telemetry` provide, on loopback."""

import os
import subprocess
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from support.project import free_port, wait_until

CACHE = Path(os.environ.get("SMALLCODE_CI_CACHE", Path.home() / ".cache/smallcode-ci"))
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    """The page, or None while it cannot be had."""
    try:
        with DIRECT.open(url, timeout=5) as response:
            return response.read().decode()
    except OSError:
        return None


@contextmanager
def running(command, ready, **env):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(map(str, command), env={"PATH": os.environ["PATH"], **env}, **quiet) as process:
        try:
            wait_until(lambda: process.poll() is not None or get(ready) is not None)
            assert process.poll() is None, f"{command[0]} exited"
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def llama_program(port: int, options: str) -> list[str]:
    private = f"--host 127.0.0.1 --port {port} --offline --no-ui -t 1"
    return [str(CACHE / "llama/bin/llama-server"), *private.split(), *options.split()]


def llama_command(port: int, slots: int = 2, options: str | None = None) -> list[str]:
    # At the server's default of 0.8, this model rambles for minutes.
    options = options or f"-c {4096 * slots} -np {slots} --temp 0.2"
    return llama_program(port, f"-m {CACHE}/smollm2.gguf --alias smollm2 {options}")


@contextmanager
def llama_server(slots=2, options=None):
    port = free_port()
    with running(llama_command(port, slots, options), f"http://127.0.0.1:{port}/health") as process:
        process.address = f"127.0.0.1:{port}"
        yield process


@contextmanager
def llama_router(folder: Path, presets: str):
    port = free_port()
    (folder / "presets.ini").write_text(presets)
    command = llama_program(port, f"--models-preset {folder}/presets.ini")
    with running(command, f"http://127.0.0.1:{port}/health", HOME=str(folder)) as process:
        process.address = f"127.0.0.1:{port}"
        yield process


@contextmanager
def ollama(**settings: str):
    address = f"127.0.0.1:{free_port()}"
    env = {"HOME": str(CACHE), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1", "OLLAMA_MODELS": str(CACHE / "models")}
    with running([CACHE / "ollama/bin/ollama", "serve"], f"http://{address}/api/tags", **env | settings) as process:
        process.address = address
        yield process
