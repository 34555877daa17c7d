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


def llama_command(port, slots=2):
    options = f"--alias smollm2 --host 127.0.0.1 --port {port} --offline --no-ui -t 1 -c {4096 * slots} -np {slots}"
    return [str(CACHE / "llama/bin/llama-server"), "-m", str(CACHE / "smollm2.gguf"), *options.split()]


@contextmanager
def llama_server(slots=2):
    port = free_port()
    with running(llama_command(port, slots), f"http://127.0.0.1:{port}/health") as process:
        process.address = f"127.0.0.1:{port}"
        yield process


@contextmanager
def ollama():
    address = f"127.0.0.1:{free_port()}"
    env = {"HOME": str(CACHE), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1", "OLLAMA_MODELS": str(CACHE / "models")}
    with running([CACHE / "ollama/bin/ollama", "serve"], f"http://{address}/api/tags", **env) as process:
        process.address = address
        yield process
