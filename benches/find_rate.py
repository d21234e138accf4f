"""Measures distinct `find` requests a second through one long-lived client, for one or more builds in one run.

Usage: find_rate.py REPOSITORY CASES.jsonl BINARY...

It needs the stubs: pip install ./clients/python. Each round starts a new server for each build in turn, with the
repository indexed, and asks for every case once, four at a time. So no answer comes from a cache.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from patchsleuth.v1 import advisory_pb2, gateway_pb2, gateway_pb2_grpc

ROUNDS, IN_FLIGHT = 5, 4


def request(repository: str, case: dict[str, Any]) -> Any:
    events = [advisory_pb2.Event(kind="EVENT_KIND_INTRODUCED", value=value) for value in case.get("introduced", [])]
    events += [advisory_pb2.Event(kind="EVENT_KIND_FIXED", value=value) for value in case.get("fixed", [])]
    affected = advisory_pb2.Affected(ranges=[advisory_pb2.Range(kind="RANGE_KIND_ECOSYSTEM", events=events)])
    advisory = advisory_pb2.Advisory(
        id=case["id"], details=case["description"], published=case.get("published"), affected=[affected]
    )
    return gateway_pb2.FindRequest(repository=repository.encode(), advisory=advisory)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(binary: str, home: Path, repository: str, requests: list[Any]) -> tuple[float, float]:
    """Returns the requests a second, and the server's CPU milliseconds for each."""
    for prepared in home.glob("repositories/*/prepared"):
        shutil.rmtree(prepared)
    log, options = home / "log", ["--home", str(home), "--offline"]
    with log.open("w") as output:
        command = [binary, "serve", "--listen", "127.0.0.1:0", "--allow", repository, *options]
        server = subprocess.Popen(command, stderr=output)
    try:
        while "listening on" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.05)
        address = log.read_text().split("listening on http://")[1].split('"')[0]
        stub = gateway_pb2_grpc.GatewayServiceStub(grpc.insecure_channel(address))
        list(stub.Index(gateway_pb2.IndexRequest(repository=repository.encode())))
        started, spent = time.perf_counter(), cpu_seconds(server.pid)
        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            assert all(reply.finding.candidates for reply in pool.map(stub.Find, requests))
        return len(requests) / (time.perf_counter() - started), (cpu_seconds(server.pid) - spent) * 1000 / len(requests)
    finally:
        server.kill()
        server.wait()


def main(repository: str, cases: str, *binaries: str) -> None:
    repository = os.path.realpath(repository)
    requests = [request(repository, json.loads(line)) for line in Path(cases).read_text().splitlines()]
    results: dict[str, list[tuple[float, float]]] = {binary: [] for binary in binaries}
    with tempfile.TemporaryDirectory() as work:
        for _ in range(ROUNDS):
            for number, binary in enumerate(binaries):
                (home := Path(work, str(number))).mkdir(exist_ok=True)
                results[binary].append(measure(binary, home, repository, requests))
    for binary, rounds in results.items():
        rates, costs = zip(*rounds, strict=True)
        print(
            f"{binary}: {statistics.median(rates):.1f} finds a second ({min(rates):.1f} to {max(rates):.1f}),"
            f" {statistics.median(costs):.1f} ms of CPU each, {len(requests)} cases"
        )


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
