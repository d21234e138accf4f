#!/usr/bin/env python3
"""Measure `check --dir --fix` on the releases just before and just after each labelled fix.

  check_dir.py dev.jsonl --bin BIN --repos 'DIR/{owner}/{name}' --home INDEXES

Each tree is exported with no history. The right answer is `affected` before the fix and `fixed` after it.
The exit status is 1 if too few answers are right, or too many earlier trees are called safe.
"""

import argparse
import contextlib
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SOURCE = re.compile(r"\.(c|h|cc|cpp|hpp|go|py|pyx|js|mjs|ts|tsx|jsx|java|kt|scala|rb|rs|php|cs)$")
TEST = re.compile(r"(^|/)(tests?|specs?|testdata|__tests__)/|_test\.|(^|/)test_|Tests?\.java|\.(spec|test)\.")
FINAL_TAG = re.compile(r"(.*?)v?(\d+(?:[._-]\d+)+)(?:[.-](?:release|final))?", re.IGNORECASE)
EMBARGO = 30 * 86_400
RIGHT = {"before": "affected", "after": "fixed"}


def git(repo: str, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", repo, *arguments], capture_output=True, check=True)
    return os.fsdecode(done.stdout)


@dataclass(frozen=True)
class Release:
    tag: str
    family: str
    numbers: tuple[int, ...]
    commit: str


@dataclass(frozen=True)
class Trial:
    fix: str
    before: Release
    after: Release


@dataclass(frozen=True)
class Tree:
    case: Json
    repo: str
    fix: str
    side: str
    release: Release


class History:
    def __init__(self, repo: str) -> None:
        self.repo = repo
        self.children: dict[str, list[str]] = {}
        self.committed: dict[str, int] = {}
        for line in git(repo, "rev-list", "--branches", "--tags", "--parents", "--timestamp").splitlines():
            time, commit, *parents = line.split()
            self.committed[commit] = int(time)
            for parent in parents:
                self.children.setdefault(parent, []).append(commit)
        self.releases: list[Release] = []
        listing = git(repo, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname) %(*objectname)", "refs/tags")
        for tag, *objects in map(str.split, listing.splitlines()):
            if (parts := FINAL_TAG.fullmatch(tag)) and objects[-1] in self.committed:
                numbers = tuple(map(int, re.findall(r"\d+", parts[2])))
                self.releases.append(Release(tag, parts[1], numbers, objects[-1]))

    def descendants(self, commits: list[str]) -> set[str]:
        found, pending = set(commits), list(commits)
        while pending:
            new = [child for child in self.children.get(pending.pop(), []) if child not in found]
            found.update(new)
            pending += new
        return found

    def trial(self, case: Json) -> Trial | None:
        """Returns the first released label that changes code, with its first release and the highest earlier one."""
        mended = self.descendants(case["fixes"] + case["equivalent"])
        for fix in case["fixes"]:
            holders = self.descendants([fix])
            later = [release for release in self.releases if release.commit in holders]
            if not later:
                continue
            changed = git(self.repo, "diff", "--name-only", "--no-renames", "-z", f"{fix}^", fix).split("\0")[:-1]
            after = min(later, key=lambda release: (self.committed[release.commit], release.numbers))
            written = int(git(self.repo, "log", "-1", "--format=%at", fix))
            earlier = [
                release
                for release in self.releases
                if release.family == after.family and release.numbers < after.numbers and release.commit not in mended
            ]
            if any(SOURCE.search(path) and not TEST.search(path) for path in changed):
                for before in sorted(earlier, key=lambda release: release.numbers, reverse=True):
                    # A recent release on another branch may hold a backport that has no label.
                    if self.committed[before.commit] < written - EMBARGO or fix in self.descendants([before.commit]):
                        return Trial(fix, before, after)
        return None


class Export:
    """A plain folder that holds one commit's files at a time. Only the files that differ are written again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blobs: dict[str, str] = {}
        folder.mkdir()

    def switch(self, repo: str, commit: str) -> None:
        entries = [entry.split("\t", 1) for entry in git(repo, "ls-tree", "-r", "-z", commit).split("\0")[:-1]]
        wanted = {
            path: facts.split()[2] for facts, path in entries if facts.startswith("100") and ".." not in path.split("/")
        }
        for path, _ in self.blobs.items() - wanted.items():
            (self.folder / path).unlink(missing_ok=True)
            # The next commit may have a file where this one has a folder.
            for parent in Path(path).parents[:-1]:
                with contextlib.suppress(OSError):
                    (self.folder / parent).rmdir()
        reader = ["git", "-C", repo, "cat-file", "--batch"]
        with subprocess.Popen(reader, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as blobs:
            assert blobs.stdin and blobs.stdout
            for path, blob in wanted.items() - self.blobs.items():
                blobs.stdin.write(f"{blob}\n".encode())
                blobs.stdin.flush()
                size = blobs.stdout.readline().split()[-1]
                if size != b"missing":
                    (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (self.folder / path).write_bytes(blobs.stdout.read(int(size) + 1)[:-1])
        self.blobs = wanted


def trees(cases: list[Json], repos: str) -> Iterator[Tree]:
    for name in sorted({case["repo"] for case in cases}):
        owner, project = name.split("/")
        history = History(repos.format(owner=owner, name=project))
        found = []
        for case in cases:
            if case["repo"] == name and (trial := history.trial(case)):
                found.append(Tree(case, history.repo, trial.fix, "before", trial.before))
                found.append(Tree(case, history.repo, trial.fix, "after", trial.after))
        yield from sorted(found, key=lambda tree: history.committed[tree.release.commit])


def ask(options: argparse.Namespace, tree: Tree, target: list[str]) -> Json:
    # No versions are given, so that only git and the code can answer.
    record = {"id": tree.case["id"], "modified": "2030-01-01T00:00:00Z", "details": tree.case["description"]}
    command = [options.bin, "check", "-", "--repo", tree.repo, *target, "--fix", tree.fix, "--format", "json"]
    environment = os.environ | {"PATCHSLEUTH_HOME": str(options.home), "PATCHSLEUTH_OFFLINE": "1"}
    done = subprocess.run(
        command, input=json.dumps(record), env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        return {"status": "failed", "evidence": done.stderr[-300:]}
    answer = json.loads(done.stdout)
    return {"status": answer["status"], "evidence": [item["text"] for item in answer["evidence"]]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--bin", required=True)
    parser.add_argument("--repos", required=True, help="where a repository is, with {owner} and {name}")
    parser.add_argument("--home", type=Path, required=True, help="keep the indexes here")
    parser.add_argument("--by-tag", action="store_true", help="ask with --at TAG instead, so that history counts too")
    parser.add_argument("--sample", type=int, help="take this many cases, chosen by a hash of the id")
    parser.add_argument("--details", type=Path, default=os.devnull, help="write each tree's answer here")
    parser.add_argument("--min-right", type=float, default=85, help="percent of all trees")
    parser.add_argument("--max-called-safe", type=float, default=1, help="percent of the earlier trees")
    options = parser.parse_args()

    cases = [json.loads(line) for line in options.cases.read_text().splitlines()]
    cases = sorted(cases, key=lambda case: hashlib.sha256(case["id"].encode()).digest())[: options.sample]
    answers: dict[str, Counter[str]] = {side: Counter() for side in RIGHT}
    with options.details.open("w", buffering=1) as details, tempfile.TemporaryDirectory() as scratch:
        export = Export(Path(scratch, "tree"))
        for tree in trees(cases, options.repos):
            if not options.by_tag:
                export.switch(tree.repo, tree.release.commit)
            tag = tree.release.tag
            answer = ask(options, tree, ["--at", tag] if options.by_tag else ["--dir", str(export.folder)])
            answers[tree.side][answer["status"]] += 1
            row = {"id": tree.case["id"], "repo": tree.case["repo"], "fix": tree.fix, "side": tree.side, "tag": tag}
            print(json.dumps(row | answer), file=details)
    pairs = answers["before"].total()
    if not pairs:
        sys.exit("no case has a release on both sides of its fix")
    right = 100 * sum(answers[side][status] for side, status in RIGHT.items()) / (2 * pairs)
    called_safe = 100 * (answers["before"]["fixed"] + answers["before"]["not_affected"]) / pairs
    for side, counts in answers.items():
        print(side, *(f"{status}={count}" for status, count in counts.most_common()))
    print(f"cases={len(cases)} pairs={pairs} right={right:.1f} called_safe={called_safe:.1f}")
    failed = any(counts["failed"] for counts in answers.values())
    return int(failed or right < options.min_right or called_safe > options.max_called_safe)


if __name__ == "__main__":
    sys.exit(main())
