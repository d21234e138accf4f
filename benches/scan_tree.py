#!/usr/bin/env python3
"""Time `scan FOLDER` against `git hash-object` over the same files, and against a tree a tenth of the size.

  scan_tree.py CASES... --bin BIN --repos 'DIR/{owner}/{name}' --home INDEXES --library OWNER/NAME...

The tree has generated C files, and each library at the last release before the middle one of its fixes. The advisories
link their fixes. Each tree is scanned once, which indexes and prepares, and is then timed.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ROUNDS = 3
FILES_IN_A_FOLDER = 50


def git(repo: str, *arguments: str) -> str:
    return subprocess.run(["git", "-C", repo, *arguments], capture_output=True, text=True, check=True).stdout.strip()


def record(case: dict[str, Any]) -> dict[str, Any]:
    ranges = [
        {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": own}]} for own in case.get("fixed", [])[:1]
    ]
    links = [{"type": "FIX", "url": f"https://github.com/{case['repo']}/commit/{fix}"} for fix in case["fixes"]]
    return {
        "id": case["id"],
        "details": case.get("description", "A flaw."),
        "affected": [{"ranges": ranges}],
        "references": links,
    }


def vendor(repo: str, cases: list[dict[str, Any]], folder: Path) -> None:
    fixes = sorted(
        (case["fixes"][0] for case in cases), key=lambda fix: int(git(repo, "log", "-1", "--format=%ct", fix))
    )
    release = git(repo, "describe", "--tags", "--abbrev=0", fixes[len(fixes) // 2] + "^")
    folder.mkdir(parents=True)
    archive = subprocess.run(["git", "-C", repo, "archive", release], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def files_of(tree: Path) -> list[str]:
    return [str(path) for path in tree.rglob("*") if path.is_file()]


def fill(tree: Path, total: int) -> None:
    """Fills the tree with generated files of 1 to 20 KB."""
    for number in range(len(files_of(tree)), total):
        seeded = random.Random(number)
        path = tree / f"src/part{number // FILES_IN_A_FOLDER}/unit{number}.c"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = range(seeded.randrange(20, 400))
        path.write_text(
            "".join(f"int step{number}_{line}(int n) {{ return n * {seeded.getrandbits(30)}; }}\n" for line in lines)
        )


def seconds(command: list[str], environment: dict[str, str], given: str = "") -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run(command, env=environment, input=given, text=True, capture_output=True, check=True)
        return time.perf_counter() - started

    once()
    return min(once() for _ in range(ROUNDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--bin", required=True)
    parser.add_argument("--repos", required=True, help="an absolute path with {owner} and {name}")
    parser.add_argument("--home", type=Path, required=True, help="keep the indexes here; it gets a database")
    parser.add_argument("--library", action="append", required=True)
    parser.add_argument("--advisories", type=int, default=100)
    parser.add_argument("--files", type=int, default=50_000)
    options = parser.parse_args()

    cases = [json.loads(line) for path in options.cases for line in path.read_text().splitlines()]
    distinct = {case["id"]: case for case in reversed(cases) if case["repo"] in options.library}
    cases = [case for case in cases if distinct.get(case["id"]) is case][: options.advisories]
    environment = os.environ | {"PATCHSLEUTH_HOME": str(options.home), "PATCHSLEUTH_OFFLINE": "1"}
    options.home.mkdir(parents=True, exist_ok=True)
    (options.home / "repositories.toml").write_text(f"mirrors = [{json.dumps(options.repos)}]\n")
    with tempfile.TemporaryDirectory() as scratch:
        tree, records = Path(scratch, "tree"), Path(scratch, "records.json")
        records.write_text(json.dumps([record(case) for case in cases]))
        subprocess.run([options.bin, "db", "import", records], env=environment, capture_output=True, check=True)
        for library in options.library:
            owner, name = library.split("/")
            own = [case for case in cases if case["repo"] == library]
            vendor(options.repos.format(owner=owner, name=name), own, tree / "third_party" / name)
        scan = [
            options.bin,
            "scan",
            str(tree),
            "--format=json",
            *(f"--upstream=https://github.com/{own}" for own in options.library),
        ]

        fill(tree, options.files // 10)
        small = seconds(scan, environment)
        fill(tree, options.files)
        whole = seconds(scan, environment)
        hashing = seconds(["git", "hash-object", "--stdin-paths"], environment, "\n".join(files_of(tree)))
        rows = json.loads(subprocess.run(scan, env=environment, capture_output=True, check=True).stdout)["rows"]
    judged = sum(row["advisory"] is not None for row in rows)
    print(f"advisories={judged} scan_s={whole:.2f} hash_object_s={hashing:.2f} tenth_s={small:.2f}", end=" ")
    print(f"share_of_budget={whole / (3 * hashing + 0.02 * judged):.2f} growth={whole / small:.2f}")


if __name__ == "__main__":
    main()
