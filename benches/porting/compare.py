#!/usr/bin/env python3
"""Port each backport's original with patchsleuth and with git, and compare both with what the maintainers did.

  compare.py backports.jsonl --bin BIN --repos 'DIR/{owner}/{name}'

Each tool gets a repository with three commits: the original, its parent, and the backport's parent. A result is a
match if its source files equal the backport's byte for byte. "Whole" takes any conflict as a refusal. "Source" sets
aside conflicts outside the source files, for both tools. A file that patchsleuth writes differently from the
maintainers is also given to its language's parser.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from mine import git, is_source
from parsing import parses


def hide_backport(repo: str, fix: str, target: str, cut: Path) -> None:
    git(".", "init", "--quiet", "--bare", "--initial-branch=fix", str(cut))
    objects = git(repo, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (cut / "objects/info/alternates").write_text(objects)
    (cut / "shallow").write_text(git(repo, "rev-parse", f"{fix}^", target))
    (cut / "packed-refs").write_text(f"{fix} refs/heads/fix\n{target} refs/heads/target\n")


def judge(cut: str, tree: str, backport: str) -> str:
    differing = git(cut, "diff-tree", "-r", "--name-only", "--no-renames", "-z", tree, backport).split("\0")
    return "different" if any(map(is_source, differing)) else "match"


def parse_results(cut: str, backport: str) -> dict[str, str]:
    """Parses the files that the staged patch writes, where they differ from the maintainers' backport."""
    written, theirs = (
        set(git(cut, "diff-index", "--cached", "--name-only", "--diff-filter=AM", "-z", side).split("\0")[:-1])
        for side in ("target", backport)
    )
    results = {}
    for path in written & theirs:
        verdict = parses(path, git(cut, "show", f":{path}"))
        if verdict is False and git(cut, "ls-tree", "target", path):
            # As for Python 2, which today's parser refuses with or without the patch.
            verdict = False if parses(path, git(cut, "show", f"target:{path}")) else None
        results[path] = {True: "parse", False: "broken", None: "unchecked"}[verdict]
    return results


def cherry_pick(cut: str, backport: str) -> tuple[str, str]:
    """`git merge-tree` with this base is the merge that `git cherry-pick` makes, without a work tree."""
    merge = ["merge-tree", "--write-tree", "--merge-base=fix^", "--name-only", "--no-messages", "-z", "target", "fix"]
    done = subprocess.run(["git", "-C", cut, *merge], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode > 1:
        raise subprocess.CalledProcessError(done.returncode, merge, stderr=done.stderr)
    tree, *conflicts = done.stdout.split("\0")
    source = "refused" if any(map(is_source, conflicts)) else judge(cut, tree, backport)
    return "refused" if done.returncode else source, source


def repair(binary: str, cut: str, backport: str, excluded: list[str]) -> tuple[str, list[dict[str, Any]]]:
    patch = Path(cut, "ported.patch")
    command = [binary, "repair", "--description=backport", f"--repo={cut}", "--at=target", "--fix=fix", "--exact"]
    command += [f"--output={patch}", "--format=json", *(f"--exclude={path}" for path in excluded)]
    environment = os.environ | {"PATCHSLEUTH_HOME": f"{cut}/home", "PATCHSLEUTH_OFFLINE": "1"}
    report = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
    files = [file for commit in report["commits"] for file in commit["files"]]
    if report["status"] == "failed":
        return "refused", files
    git(cut, "read-tree", "target")
    git(cut, "apply", "--cached", "--whitespace=nowarn", str(patch))
    return judge(cut, git(cut, "write-tree", "--missing-ok").strip(), backport), files


def port(binary: str, cut: str, backport: str) -> tuple[str, str]:
    whole, files = repair(binary, cut, backport, [])
    conflicts = [file["path"] for file in files if file["state"] == "conflict"]
    if not conflicts or any(map(is_source, conflicts)):
        return whole, whole
    return whole, repair(binary, cut, backport, conflicts)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backports", type=Path, help="what mine.py printed")
    parser.add_argument("--bin", required=True)
    parser.add_argument("--repos", required=True, help="where a repository is, with {owner} and {name}")
    parser.add_argument("--details", type=Path, help="write each case's results here")
    options = parser.parse_args()
    results = []
    for case in map(json.loads, options.backports.read_text().splitlines()):
        owner, name = case["repo"].split("/")
        repo, backport = options.repos.format(owner=owner, name=name), case["backport"]
        with tempfile.TemporaryDirectory() as cut:
            hide_backport(repo, case["fix"], git(repo, "rev-parse", f"{backport}^").strip(), Path(cut))
            try:
                picked = cherry_pick(cut, backport)
            except subprocess.CalledProcessError as error:
                print(f"{backport} is left out, since git cannot read it: {error.stderr.strip()}", file=sys.stderr)
                continue
            ported = port(options.bin, cut, backport)
            parsed = {} if ported[1] == "refused" else parse_results(cut, backport)
            results.append(case | {"git": picked, "patchsleuth": ported, "parsed": parsed})
    if options.details:
        options.details.write_text("".join(json.dumps(result) + "\n" for result in results))
    print(f"{len(results)} backports from {len({result['repo'] for result in results})} repositories")
    for place, scope in enumerate(["whole", "source"]):
        for tool in ("git", "patchsleuth"):
            counts = Counter(result[tool][place] for result in results)
            print(f"{scope:<7}{tool:<12}", *(f"{kind}={counts[kind]}" for kind in ("match", "different", "refused")))
    files = Counter(verdict for result in results for verdict in result["parsed"].values())
    print("files unlike the maintainers'", *(f"{kind}={files[kind]}" for kind in ("parse", "broken", "unchecked")))


if __name__ == "__main__":
    main()
