#!/usr/bin/env python3
"""List real backports that are not exact cherry-picks of their original, one JSON object a line.

  mine.py repos.tsv --split dev --repos 'DIR/{owner}/{name}' > backports.jsonl

A backport names its original in a "cherry picked from" trailer, or shares its author, authoring time and subject.
"""

import argparse
import csv
import hashlib
import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

SOURCE = re.compile(r"\.(c|h|cc|cpp|hpp|go|py|pyx|js|mjs|ts|tsx|jsx|java|kt|scala|rb|rs|php|cs)$")
TEST = re.compile(r"(^|/)(tests?|specs?|testdata|__tests__)/|_test\.|(^|/)test_|Tests?\.java|\.(spec|test)\.")
TRAILER = re.compile(r"cherry.picked from commit ([0-9a-f]{40})")
MAX_FILES = 20


def git(repo: str, *arguments: str, given: str | None = None) -> str:
    command = ["git", "-C", repo, *arguments]
    return subprocess.run(command, input=given, capture_output=True, text=True, errors="replace", check=True).stdout


def is_source(path: str) -> bool:
    return bool(SOURCE.search(path)) and not TEST.search(path)


def changed_paths(repo: str, commit: str) -> list[str]:
    return git(repo, "diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit).split("\0")[:-1]


def pairs(repo: str) -> set[tuple[str, str]]:
    """Returns pairs of a commit on the default branch and its backport on another branch."""
    mainline = set(git(repo, "rev-list", "HEAD").split())
    log = git(
        repo, "log", "--branches", "--tags", "--min-parents=1", "--no-merges", "-z", "--format=%H%n%ae %at %s%n%b"
    )
    by_authorship: dict[str, list[str]] = defaultdict(list)
    found: set[tuple[str, str]] = set()
    for entry in filter(None, log.split("\0")):
        commit, authorship, body = entry.split("\n", 2)
        by_authorship[authorship].append(commit)
        found.update((original, commit) for original in TRAILER.findall(body)[:1])
    known = {commit for commits in by_authorship.values() for commit in commits}
    for commits in by_authorship.values():
        originals = [commit for commit in commits if commit in mainline]
        if len(originals) == 1:
            found.update((originals[0], commit) for commit in commits)
    return {(fix, copy) for fix, copy in found if fix in mainline and fix in known and copy not in mainline}


def patch_id(repo: str, commit: str) -> list[str]:
    return git(repo, "patch-id", "--stable", given=git(repo, "diff", f"{commit}^", commit)).split()[:1]


def qualifies(repo: str, fix: str, backport: str) -> bool:
    try:
        for commit in (fix, backport):
            paths = changed_paths(repo, commit)
            if len(paths) > MAX_FILES or not any(map(is_source, paths)):
                return False
        if patch_id(repo, fix) == patch_id(repo, backport):
            return False
        return git(repo, "merge-base", fix, backport).strip() != fix
    except subprocess.CalledProcessError:
        return False  # The copy of the repository lacks one of the files, or the two share no history.


def backports(repo: str) -> Iterator[tuple[str, str]]:
    """Yields one backport for each original, in an order that is independent of difficulty."""
    taken: set[str] = set()
    for fix, backport in sorted(pairs(repo), key=lambda pair: hashlib.sha256("".join(pair).encode()).digest()):
        if fix not in taken and qualifies(repo, fix, backport):
            taken.add(fix)
            yield fix, backport


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="the benchmark's repos.tsv")
    parser.add_argument("--split", required=True)
    parser.add_argument("--repos", required=True, help="where a repository is, with {owner} and {name}")
    parser.add_argument("--each", type=int, default=15, help="at most this many from one repository")
    options = parser.parse_args()
    for row in csv.DictReader(options.table.read_text().splitlines(), delimiter="\t"):
        if row["split"] == options.split:
            owner, name = row["repo"].split("/")
            for fix, backport in islice(backports(options.repos.format(owner=owner, name=name)), options.each):
                print(json.dumps({"repo": row["repo"], "fix": fix, "backport": backport}), flush=True)


if __name__ == "__main__":
    main()
