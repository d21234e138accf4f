"""What the services talk to: repositories, a git host, a model server and an OTLP collector."""

import json
import random
import re
import select
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as traces_grpc
from patchsleuth.v1.advisory_pb2 import Advisory
from patchsleuth.v1.scan_pb2 import ListedFile

AREAS = ["header", "cookie", "archive", "image", "font", "query", "socket", "template", "session", "upload"]
FLAWS = ["length", "encoding", "depth"]


def make_repository(path, ballast=0):
    """A bare repository with a fix for each flaw in each area, and a release after each round of them."""
    commands = []
    changes = [(area, flaw) for flaw in FLAWS for area in AREAS]
    for number, (area, flaw) in enumerate(changes, 1):
        checks = "".join(f"    check_{known}({area})\n" for known in FLAWS[: FLAWS.index(flaw) + 1])
        code, message = f"def parse_{area}({area}):\n{checks}", f"Check the {flaw} of a {area} in {path.stem}"
        commands.append(f"commit refs/heads/main\ncommitter T <t@example.invalid> {1672531200 + number * 86400} +0000")
        commands.append(f"data {len(message)}\n{message}\nM 644 inline src/{area}.py\ndata {len(code)}\n{code}")
        if number % len(AREAS) == 0:
            commands.append(f"reset refs/tags/v1.{number // len(AREAS)}.0\nfrom refs/heads/main\n")
    stream = "\n".join(commands).encode()
    if ballast:
        stream += b"\ncommit refs/heads/data\ncommitter T <t@example.invalid> 1672531200 +0000\ndata 4\nData\n"
        stream += b"M 644 inline data.bin\ndata %d\n%s\n" % (ballast, random.Random(0).randbytes(ballast))
    subprocess.run(["git", "init", "--quiet", "--bare", "--template=", "--initial-branch=main", path], check=True)
    subprocess.run(["git", "-C", path, "fast-import", "--quiet"], input=stream, check=True)
    subprocess.run(["git", "-C", path, "update-server-info"], check=True)
    return str(path)


def description(number):
    """Every tenth says too little for the ranker to be sure."""
    area, flaw = AREAS[number % len(AREAS)], FLAWS[number % len(FLAWS)]
    if number % 10 == 3:
        return f"Report {number}: a crafted {area} is not checked."
    return f"Report {number}: parse_{area} in src/{area}.py does not check the {flaw} of a {area}."


def advisory(number=0):
    return Advisory(details=description(number))


def bulk_input(folder, repositories, count):
    """A list of advisory files, and the mapping file that deals them out over the repositories."""
    ids = [f"TEST-2031-{number}" for number in range(count)]
    owners = [repositories[number // 7 % len(repositories)] for number in range(count)]
    places = [f'"{id}" = "{owner}"' for id, owner in zip(ids, owners, strict=True)]
    (folder / "mapping.toml").write_text("\n".join(["[advisories]", *places]))
    log = ["log", "--reverse", "--format=%H"]
    fixes = {one: subprocess.check_output(["git", "-C", one, *log], text=True).split() for one in repositories}
    records = []
    for number, id in enumerate(ids):
        record = {"id": id, "details": description(number)}
        # The vague ones get no link to their fix, so the agent is asked about them.
        if number % 10 != 3:
            fix = fixes[owners[number]][number % len(FLAWS) * len(AREAS) + number % len(AREAS)]
            record["references"] = [{"type": "FIX", "url": f"https://git.invalid/a/b/commit/{fix}"}]
        records.append(json.dumps(record))
    files = [ListedFile(name=f"{id}.json", content=record.encode()) for id, record in zip(ids, records, strict=True)]
    return ("\n".join(file.name for file in files).encode(), files), {
        "PATCHSLEUTH_MAPPING": str(folder / "mapping.toml")
    }


class Http:
    """A loopback server that can hold requests back, and notices when a client gives up on one."""

    def __init__(self, handler):
        self.paths, self.held, self.abandoned, self.budget = [], 0, 0, float("inf")
        self.lock = threading.Lock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.server.owner, self.server.handle_error = self, lambda *_: None
        self.host = f"127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def admit(self, handler):
        """Waits while the budget of requests is spent. False if the client left."""
        with self.lock:
            self.held += 1
        while True:
            with self.lock:
                if len(self.paths) < self.budget:
                    self.paths.append(handler.path)
                    self.held -= 1
                    return True
            if select.select([handler.connection], [], [], 0.02)[0]:
                with self.lock:
                    self.held, self.abandoned = self.held - 1, self.abandoned + 1
                return False

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class GitHost(Http):
    """Serves a folder by git's dumb protocol, or redirects everything to another host."""

    def __init__(self, folder, redirect_to=None):
        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_GET(self):
                if not self.server.owner.admit(self):
                    return
                if not redirect_to:
                    return super().do_GET()
                self.send_response(301)
                self.send_header("Location", f"http://{redirect_to.host}{self.path}")
                self.end_headers()

        super().__init__(partial(Handler, directory=folder))


class Model(Http):
    """Reads the first candidate, then submits it. It stands in for the protocol, not for a model's judgement."""

    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if not self.server.owner.admit(self):
                    return
                *_, previous, last = request["messages"]
                call = previous.get("tool_calls", [{"function": {"name": None}}])[0]["function"]
                listing = last["content"]
                if call["name"] == "read_commit":
                    commit = json.loads(call["arguments"])["commit_id"]
                    name, arguments = "submit_answer", {"reasoning": "It is the first.", "commit_ids": [commit]}
                else:
                    name, arguments = "read_commit", {"commit_id": re.search(r"\b[0-9a-f]{10,40}\b", listing)[0]}
                call = {"id": "1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                choice = {"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
                body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body.encode())

        super().__init__(Handler)
        self.flags = ["--model", "scripted", "--model-url", f"http://{self.host}/v1", "--model-concurrency", "16"]


class Address:
    """Passes connections on to `port`, as a Service does. Those that are open stay where they are when it changes."""

    def __init__(self, port):
        self.port, self.listener = port, socket.create_server(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=[self.listener.accept()[0]], daemon=True).start()

    def relay(self, near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", int(self.port))) as far:
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if ready is near else near).sendall(data)

    def close(self):
        self.listener.close()


class HttpCollector(Http):
    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_POST(self):
                self.server.owner.bodies[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

        self.bodies = {}
        super().__init__(Handler)


class Collector:
    """Keeps each span and metric with the name of the service that sent it."""

    def __init__(self):
        self.spans, self.metrics = [], []
        collector = self

        class Traces(traces_grpc.TraceServiceServicer):
            def Export(self, request, _):
                for group in request.resource_spans:
                    service = attributes(group.resource)["service.name"]
                    collector.spans += [(service, span) for scope in group.scope_spans for span in scope.spans]
                return traces.ExportTraceServiceResponse()

        class Metrics(metrics_grpc.MetricsServiceServicer):
            def Export(self, request, _):
                for group in request.resource_metrics:
                    service = attributes(group.resource)["service.name"]
                    collector.metrics += [(service, one.name) for scope in group.scope_metrics for one in scope.metrics]
                return metrics.ExportMetricsServiceResponse()

        self.server = grpc.server(ThreadPoolExecutor(1))
        traces_grpc.add_TraceServiceServicer_to_server(Traces(), self.server)
        metrics_grpc.add_MetricsServiceServicer_to_server(Metrics(), self.server)
        self.url = f"http://127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def close(self):
        self.server.stop(None)


def attributes(holder):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in holder.attributes}
