"""Times patchsleuth beside git, in one run, and prints the table of docs/figures.md. Linux only."""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

REAL = ["jquery/jquery", "curl/curl", "rails/rails"]
SYNTHETIC = ["140000", "1400000"]
NEW_COMMITS = 10
REQUESTS = 300
# Two clients show the latency, but leave the cores idle a sixth of the time. Four show the capacity.
CLIENTS = [2, 4]


@dataclass
class Subject:
    name: str
    git_dir: Path
    # The arguments of `find` for each advisory.
    advisories: list[list[str]]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def seconds(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def seconds_and_heap(*command: str | Path) -> tuple[float, int]:
    """The heap is the peak of anonymous memory, which leaves out mapped packs and index files."""
    started, heap = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        if anonymous := re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            heap = max(heap, 1024 * int(anonymous[1]))
        time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, heap


def median_of(times: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(times))


def size(folder: Path, pattern: str) -> int:
    return sum(file.stat().st_size for file in folder.rglob(pattern) if file.is_file())


def real(name: str, shared: Path, template: str) -> Subject:
    lines = [line for split in ("train", "dev") for line in (shared / f"benchmark/{split}.jsonl").open()]
    cases = [case for case in map(json.loads, lines) if case["repo"] == name]
    advisories = [
        [f"--description={case['description']}", *(f"--fixed-in={version}" for version in case["fixed"])]
        + [f"--published={case['published']}"] * bool(case["published"])
        for case in cases
    ]
    owner, project = name.split("/")
    folder = template.format(owner=owner, name=project)
    return Subject(project, Path(run("git", "-C", folder, "rev-parse", "--absolute-git-dir")), advisories)


def synthetic(commits: str, shared: Path, work: Path) -> Subject:
    folder = work / f"synth-{commits}"
    if not (folder / "expected.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        run("python3", shared / "stress/histories.py", "synth", folder, "--commits", commits)
    return Subject(f"synth {int(commits):,}", folder / "repo/.git", [[str(folder / "advisory.json")]])


def add_commits(view: Path) -> None:
    """Steps back through the last trees, so that each new commit has a real change."""
    git = ["git", "-C", str(view), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for tree in run(*git, "log", "--first-parent", "--skip=1", f"-{NEW_COMMITS}", "--format=%T").split():
        run(*git, "update-ref", "HEAD", run(*git, "commit-tree", tree, "-p", "HEAD", "-m", "Step back"))


def through_server(binary: Path, view: Path, subject: Subject, at_once: int) -> str:
    command = [str(binary), "serve", "--listen", "127.0.0.1:0", "--allow", str(view), "--allow", str(subject.git_dir)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line)))
            ThreadPoolExecutor().submit(server.stderr.read)

            def ask(number: int) -> float:
                # No two requests are alike, so that none is answered from the gateway's cache.
                text, *rest = subject.advisories[number % len(subject.advisories)]
                return seconds(
                    binary, "find", f"{text} request{number}", *rest, "--repo", view, "--server", url, "--format=json"
                )

            started = time.perf_counter()
            with ThreadPoolExecutor(at_once) as clients:
                times = sorted(clients.map(ask, range(REQUESTS)))
            rate = REQUESTS / (time.perf_counter() - started)
        finally:
            server.kill()
    p50, p99 = (1000 * times[math.ceil(share * REQUESTS) - 1] for share in (0.5, 0.99))
    return f"{rate:.0f}/s; {p50:.0f} and {p99:.0f} ms"


def measure(binary: Path, subject: Subject, shared: Path, work: Path) -> dict[str, str]:
    view, home = work / "view", work / "home"
    for folder in (view, home):
        shutil.rmtree(folder, ignore_errors=True)
    os.environ |= {"PATCHSLEUTH_HOME": str(home), "PATCHSLEUTH_OFFLINE": "1"}
    # This also reads the packs into the page cache, for both sides.
    run("bash", shared / "benchmark/fill_missing.sh", subject.git_dir, view)
    # The view's refs are not marked as sorted, as those of any clone are.
    run("git", "-C", view, "pack-refs", "--all")
    log = ["git", "-C", str(view), "log", "--branches", "--tags"]
    commits = int(run("git", "-C", view, "rev-list", "--count", "--branches", "--tags"))

    printing = seconds(*log, "-p")
    cold, heap = seconds_and_heap(binary, "index", "--repo", view)
    disk, packs = size(home, "*"), size(subject.git_dir / "objects", "*.pack")
    grep = median_of(3, lambda: seconds(*log, "-i", "--grep=overflow"))
    ask = partial(seconds, binary, "find", "--repo", view, "--format=json")
    finds = [median_of(3, partial(ask, *advisory)) for advisory in subject.advisories]
    served = {count: through_server(binary, view, subject, count) if len(finds) > 1 else "-" for count in CLIENTS}

    def update() -> float:
        add_commits(view)
        return seconds(binary, "index", "--repo", view)

    updating, find = median_of(3, update), statistics.median(finds)
    return {
        "Commits": f"{commits:,}",
        "`git log -p`": f"{printing:.1f} s",
        "Cold `index`": f"{cold:.1f} s ({cold / printing:.2f})",
        "Its peak heap": f"{heap >> 20} MiB",
        f"Update after {NEW_COMMITS} commits (of a cold index)": f"{1000 * updating:.0f} ms ({updating / cold:.1%})",
        "Index on disk (of the packs)": f"{disk / 2**20:.1f} MiB ({disk / packs:.2f})",
        "`git log -i --grep`": f"{1000 * grep:.0f} ms",
        "Warm `find`, median": f"{1000 * find:.0f} ms ({find / grep:.2f})",
        "Warm `find`, slowest advisory": f"{1000 * max(finds):.0f} ms",
        **{f"Through `serve`, {count} at a time: rate; p50 and p99": row for count, row in served.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", default=REAL + SYNTHETIC, help="OWNER/NAME, or a number of commits")
    parser.add_argument("--bin", type=Path, default=Path("target/release/patchsleuth"))
    parser.add_argument("--repos", required=True, help="where a repository is, with {owner} and {name}")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the benchmark and the stress kit")
    parser.add_argument("--work", type=Path, default=Path("target/speed"), help="synthetic histories are kept here")
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)

    columns = {}
    for name in options.subjects:
        subject = synthetic(name, options.shared, work) if name.isdigit() else real(name, options.shared, options.repos)
        columns[subject.name] = measure(options.bin.resolve(), subject, options.shared, work)
    print("| |", " | ".join(columns), "|\n" + "| --- " * (len(columns) + 1) + "|")
    for row in next(iter(columns.values())):
        print(f"| {row} |", " | ".join(column[row] for column in columns.values()), "|")


if __name__ == "__main__":
    main()
