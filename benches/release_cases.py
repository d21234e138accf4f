#!/usr/bin/env python3
"""Make cases for `versions` from advisories whose own databases state a lower bound.

  release_cases.py train.jsonl --repos 'DIR/{owner}/{name}' > releases.jsonl

A case needs one range with a start above 0, and tags for both of its ends. Its releases are the final ones with the
prefix of those tags. Releases from the fixed one on are left out, since only the start is in question.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

FINAL_TAG = re.compile(r"(.*?)v?(\d+(?:[._]\d+)+)(?:[.-](?:release|final))?", re.IGNORECASE)


def numbers(version: str) -> tuple[int, ...]:
    found = [int(number) for number in re.findall(r"\d+", version)]
    return tuple(found + [0] * (4 - len(found)))


def git(repo: str, *arguments: str) -> list[str]:
    return subprocess.run(["git", "-C", repo, *arguments], capture_output=True, text=True, check=False).stdout.split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--repos", required=True, help="where a repository is, with {owner} and {name}")
    options = parser.parse_args()
    for case in map(json.loads, options.cases.read_text().splitlines()):
        ends = [*(case["introduced"] or []), *(case["fixed"] or [])]
        if len(case["fixed"] or []) != 1 or len(ends) != 2 or not all(map(FINAL_TAG.fullmatch, ends)):
            continue
        owner, name = case["repo"].split("/")
        repo, (start, end) = options.repos.format(owner=owner, name=name), map(numbers, ends)
        tags = {tag: (parts[1], numbers(parts[2])) for tag in git(repo, "tag") if (parts := FINAL_TAG.fullmatch(tag))}
        families = [family for family, version in tags.values() if version == end and (family, start) in tags.values()]
        own = {tag: version for tag, (family, version) in tags.items() if [family] == families[:1]}
        affected = [tag for tag, version in own.items() if start <= version < end]
        if affected:
            unaffected = [tag for tag, version in own.items() if version < start]
            kept = {key: case[key] for key in ("id", "repo", "language", "fixes")}
            print(json.dumps(kept | {"affected": affected, "unaffected": unaffected}))


if __name__ == "__main__":
    main()
