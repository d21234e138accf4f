"""Real processes on loopback, each with an empty environment and a folder of its own."""

import hashlib
import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import grpc
import pytest
from patchsleuth_client import Client, reason
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["PATCHSLEUTH"]
PATIENCE = 60


def until(condition, what):
    """Waits for a true value, and returns it. The limit only keeps a failing test from hanging."""
    end = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < end, f"gave up waiting until {what}"
        time.sleep(0.02)
    return value


def refusal(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **options)
    return caught.value.code().name


def why(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **options)
    assert "grpc-status-details-bin" in dict(caught.value.trailing_metadata()) and " --" not in caught.value.details()
    return reason(caught.value)


def free_port():
    """From below the range that the system hands out, so that nothing takes it while its server restarts."""
    for port in _ports:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


_ports = iter(range(20000 + os.getpid() % 100 * 100, 32000))


def http_get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read().decode()


class Process:
    def __init__(self, command, log, environment):
        self.command, self.log, self.environment = list(map(str, command)), log, environment
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def said(self, words):
        """Waits for the words, and returns the rest of their line."""

        def rest():
            alive, text = self.process.poll() is None, self.log.read_text()
            assert alive or words in text, text
            _, found, after = text.partition(words)
            return found and "\n" in after and [after.split("\n")[0]]

        return until(rest, f"{self.log.name} says {words!r}")[0]


class Server(Process):
    def start(self):
        super().start()
        self.url = self.said("listening on ").split('"')[0]
        self.admin = self.said("metrics on ").split('"')[0]

    def client(self, token=None, ca=None):
        return Client(self.url, token, ca)

    def readiness(self):
        return http_get(f"{self.admin}/readyz")

    def events(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def metric(self, name, **labels):
        samples = [s for f in text_string_to_metric_families(http_get(f"{self.admin}/metrics")) for s in f.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def memory_mib(self, field="RssAnon"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024


class Redis(Process):
    def start(self):
        super().start()
        self.said("Ready to accept connections")
        self.port = self.command[self.command.index("--port") + 1]
        self.url = f"redis://127.0.0.1:{self.port}"

    def ask(self, *command):
        return json.loads(subprocess.check_output(["redis-cli", "-p", self.port, "--json", *command]))


class Rig:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def environment(self, name, **more):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        sealed = {"PATCHSLEUTH_OFFLINE": "1", "PATCHSLEUTH_SOURCES": "none"}
        return {"PATH": os.environ["PATH"], "PATCHSLEUTH_HOME": str(home), **sealed, **more}

    def start(self, kind, name, command, **environment):
        process = kind.__new__(kind)
        # It is listed first, so that it is stopped even if it never gets ready.
        self.processes.append(process)
        process.__init__(command, self.folder / f"{name}.log", self.environment(name, **environment))
        return process

    def serve(self, name, *arguments, under=(), **environment):
        ports = {"PATCHSLEUTH_LISTEN": "127.0.0.1:0", "PATCHSLEUTH_METRICS_LISTEN": "127.0.0.1:0"}
        return self.start(Server, name, [*under, BINARY, "serve", *arguments], **ports | environment)

    def redis(self, *arguments, name="redis"):
        own = ["--port", free_port(), "--bind", "127.0.0.1", "--dir", self.folder / name]
        return self.start(Redis, name, ["redis-server", ROOT / "k8s/base/redis.conf", *own, *arguments])

    def run(self, *arguments, **environment):
        command, environment = [BINARY, *map(str, arguments)], self.environment("user", **environment)
        return subprocess.run(
            command, env=environment, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE
        )

    def tokens(self, **holders):
        """Each holder's secret is `secret-of-NAME`. A holder is a list of repositories, or all of its settings."""
        lines = []
        for name, holder in holders.items():
            digest = hashlib.sha256(f"secret-of-{name}".encode()).hexdigest()
            settings = {"name": name, "sha256": [digest], "requests-per-second": 1000}
            settings |= holder if isinstance(holder, dict) else {"repositories": list(map(str, holder))}
            lines += ["[[token]]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
        (self.folder / "draft").write_text("\n".join(lines))
        return (self.folder / "draft").replace(self.folder / "tokens.toml")

    def stop(self):
        for process in self.processes:
            if hasattr(process, "process"):
                process.kill()
                print(f"--- {process.log.name}\n{process.log.read_text()[-1500:]}")
