"""What a gateway, a shard and Redis spend on real repositories: the figures behind docs/figures.md.

Usage: sizing.py BINARY CASES.jsonl '/mirrors/{owner}+{name}/repo' [EVERY]

It takes every EVERY-th repository of the cases, by name, and needs redis-server and redis-cli on PATH.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path


class Server:
    def __init__(self, stack: ExitStack, log: Path, command: list[str], ready: str) -> None:
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent)
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)
        while ready not in log.read_text():
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.05)
        self.address = log.read_text().split(ready)[1].split('"')[0]

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def measure(stack: ExitStack, work: Path, binary: str, cases: list[tuple[str, str]]) -> None:
    repositories = sorted({repository for repository, _ in cases})
    (work / "repositories.toml").write_text(
        "[advisories]\n" + "".join(f'"CASE-2000-{n}" = {json.dumps(case[0])}\n' for n, case in enumerate(cases))
    )
    for number, (_, text) in enumerate(cases):
        (work / f"{number}.json").write_text(json.dumps({"id": f"CASE-2000-{number}", "details": text}))
    (work / "list.txt").write_text("".join(f"{number}.json\n" for number in range(len(cases))))
    os.environ.update(PATCHSLEUTH_HOME=str(work), PATCHSLEUTH_OFFLINE="1")

    socket, serve = str(work / "redis.sock"), [binary, "serve", "--listen", "127.0.0.1:0"]
    Server(stack, work / "redis.log", ["redis-server", "--port", "0", "--unixsocket", socket], "Ready to accept")
    shard = Server(stack, work / "shard.log", [*serve, "shard", "--allow", ",".join(repositories)], "listening on ")
    flags = ["gateway", "--shards", shard.address, "--redis-url", f"redis+unix://{socket}"]
    gateway = Server(stack, work / "gateway.log", [*serve, *flags], "listening on ")

    def run(*arguments: str) -> str:
        return subprocess.check_output([binary, *arguments, "--server", gateway.address, "--format=json"], text=True)

    def redis(*command: str) -> str:
        return subprocess.check_output(["redis-cli", "-s", socket, *command], text=True)

    def redis_bytes(pattern: str) -> int:
        return sum(int(redis("MEMORY", "USAGE", key, "SAMPLES", "0")) for key in redis("KEYS", pattern).split())

    def phase(name: str, count: int, action: Callable[[], object]) -> None:
        before = shard.cpu_seconds(), gateway.cpu_seconds()
        action()
        spent = (shard.cpu_seconds() - before[0]) / count, (gateway.cpu_seconds() - before[1]) / count
        print(f"{name}: CPU ms each, shard {spent[0] * 1000:.1f}, gateway {spent[1] * 1000:.1f};", end=" ")
        print(f"peak MiB, shard {shard.peak_mib()}, gateway {gateway.peak_mib()}")

    def find_all() -> list[str]:
        return [run("find", str(work / f"{number}.json"), "--repo", case[0]) for number, case in enumerate(cases)]

    phase("first index", len(repositories), lambda: [run("index", "--repo", one) for one in repositories])
    stored = json.loads(run("cache", "list"))["repositories"]
    for name, values in {
        "commits": [one["commits"] for one in stored],
        "index MiB": [one["index_bytes"] / 2**20 for one in stored],
        "clone MiB": [sum(p.stat().st_size for p in Path(one).rglob("*.pack")) / 2**20 for one in repositories],
    }.items():
        print(
            f"{name}: mean {statistics.mean(values):.1f}, median {statistics.median(values):.1f}, max {max(values):.1f}"
        )
    phase("find", len(cases), find_all)
    print(f"Redis bytes for each cached find: {redis_bytes('patchsleuth:cache:*') // len(cases)}")
    phase("cached find", len(cases), find_all)
    redis("FLUSHALL")
    phase("item of a job", len(cases), lambda: run("scan", str(work / "list.txt")))
    print(f"Redis bytes for each row: {redis_bytes('patchsleuth:jobs:*:rows') // len(cases)}")
    print(f"{len(repositories)} repositories, {len(cases)} advisories")


def main(binary: str, cases_file: str, pattern: str, every: str = "1") -> None:
    cases = [json.loads(line) for line in Path(cases_file).read_text().splitlines()]
    names = sorted({case["repo"] for case in cases})[:: int(every)]
    paths = {name: pattern.format(owner=name.split("/")[0], name=name.split("/")[1]) for name in names}
    with tempfile.TemporaryDirectory() as work, ExitStack() as stack:
        chosen = [(paths[case["repo"]], case["description"]) for case in cases if case["repo"] in paths]
        measure(stack, Path(work), str(Path(binary).resolve()), chosen)


if __name__ == "__main__":
    main(*sys.argv[1:])
