"""A model server whose replies come from a function, and a run of `patchsleuth eval run` against it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Json = dict[str, Any]
Call = tuple[str, Json]


def tool_results(request: Json) -> list[str]:
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def evaluate(patchsleuth: str, cases: str, options: list[str], reply: Callable[[Json], list[Call]]) -> None:
    class Turn(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in reply(request)]
            calls = [{"type": "function", "function": function} for function in functions]
            body = json.dumps({"choices": [{"message": {"role": "assistant", "tool_calls": calls}}]}).encode()
            self.send_response_only(200)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = HTTPServer(("127.0.0.1", 0), Turn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    model = ["--model", "replay", "--model-url", f"http://127.0.0.1:{server.server_port}/v1"]
    environment = os.environ | {"PATCHSLEUTH_MODEL_KEY": "unused"}
    subprocess.run(
        [patchsleuth, "eval", "run", cases, *model, *options], check=True, env=environment, stdout=sys.stderr
    )
