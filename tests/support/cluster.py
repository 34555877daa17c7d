"""A real nats-server with `deploy/nats.conf`, and nodes that each have a home of their own."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from support.programs import CACHE
from support.project import BINARY, REPOSITORY, Project, free_port, wait_until

SERVER = os.environ.get("NATS_SERVER", str(CACHE / "nats/usr/sbin/nats-server"))
PASSWORDS = {"up": "up-secret", "node": "node-secret"}


class Cluster:
    """`host` is the address on which the broker listens. `prefix` is a command that wraps a program's own."""

    def __init__(self, folder: Path, host: str = "127.0.0.1") -> None:
        self.folder, self.host, self.port = folder / "cluster", host, free_port()
        self.processes: list[subprocess.Popen[bytes]] = []
        self.folder.mkdir()
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker"
        files = "-keyout key.pem -out certificate.pem -addext basicConstraints=CA:FALSE"
        command = ["openssl", *request.split(), *files.split(), "-addext", f"subjectAltName=IP:{host}"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        for user, password in PASSWORDS.items():
            (self.folder / f"{user}.creds").write_text(f"{user}:{password}\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()

    def settings(self, user: str) -> dict[str, str]:
        return {
            "SMALLCODE_NATS_URL": f"nats://{self.host}:{self.port}",
            "SMALLCODE_NATS_CREDS": str(self.folder / f"{user}.creds"),
            "SMALLCODE_NATS_CA": str(self.folder / "certificate.pem"),
        }

    def join(self, project: Project) -> Project:
        project.env.update(self.settings("up"))
        return project

    def log(self, name: str) -> str:
        return (self.folder / name / "log").read_text()

    def start(self, name: str, ready: str, command: list[str], env: dict[str, str]) -> subprocess.Popen[bytes]:
        home = self.folder / name
        home.mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": str(home), **env}
        with (home / "log").open("w") as log:
            process = subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log)
        self.processes.append(process)
        wait_until(lambda: ready in self.log(name) or process.poll() is not None)
        assert process.poll() is None, self.log(name)
        return process

    def broker(self, store: str = "store") -> subprocess.Popen[bytes]:
        env = {f"NATS_{user.upper()}_PASSWORD": password for user, password in PASSWORDS.items()}
        env["NATS_LISTEN"] = f"{self.host}:{self.port}"
        env["NATS_CERTIFICATE"] = str(self.folder / "certificate.pem")
        env["NATS_KEY"] = str(self.folder / "key.pem")
        env["NATS_STORE"] = str(self.folder / store)
        return self.start("broker", "Server is ready", [SERVER, "-c", str(REPOSITORY / "deploy/nats.conf")], env)

    def node(self, name: str, prefix: Sequence[str] = (), **env: str) -> subprocess.Popen[bytes]:
        command = [*prefix, BINARY, "node", "--jobs=1", f"--name={name}"]
        return self.start(name, "is ready", command, {**self.settings("node"), "WHERE": name, **env})
