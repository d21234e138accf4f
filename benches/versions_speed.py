#!/usr/bin/env python3
"""Time `versions` against one `check`, for the same fixes in one run.

  versions_speed.py curl-releases.jsonl --bin BIN --repos 'DIR/{owner}/{name}' --home INDEXES

`check` is asked about the last affected release. Each command runs once, which prepares the fix, and is then timed.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

ROUNDS = 3


def seconds(command: list[str], home: Path) -> float:
    environment = os.environ | {"PATCHSLEUTH_HOME": str(home), "PATCHSLEUTH_OFFLINE": "1"}
    started = time.perf_counter()
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--bin", required=True)
    parser.add_argument("--repos", required=True, help="where a repository is, with {owner} and {name}")
    parser.add_argument("--home", type=Path, required=True, help="keep the indexes here")
    parser.add_argument("--every", type=int, default=10, help="take one case in this many")
    options = parser.parse_args()

    first, ratios, warm = [], [], []
    for case in map(json.loads, options.cases.read_text().splitlines()[:: options.every]):
        owner, name = case["repo"].split("/")
        shared = ["--description=A flaw.", "--repo", options.repos.format(owner=owner, name=name)]
        shared += [f"--fix={fix}" for fix in case["fixes"]]
        commands = [[options.bin, "versions", *shared], [options.bin, "check", *shared, "--at", case["affected"][-1]]]
        first.append([seconds(command, options.home) for command in commands][0])
        every, one = (min(seconds(command, options.home) for _ in range(ROUNDS)) for command in commands)
        ratios.append(every / one)
        warm.append(every)
    first_ms, warm_ms = (1000 * statistics.median(times) for times in (first, warm))
    print(f"cases={len(ratios)} first_ms={first_ms:.0f} warm_ms={warm_ms:.0f}", end=" ")
    print(f"median_ratio={statistics.median(ratios):.2f} worst_ratio={max(ratios):.2f}")


if __name__ == "__main__":
    main()
