"""Counts how often a fixed script of searches shows a fix that the first page of candidates lacks.

The script is one turn of at most eight calls, made of the names and the opening words of the advisory. A second turn
asks for the next page of candidates. No model runs, so this measures what the tools can bring into sight, and not
whether a model would ask for it or know it.

A commit counts as the fix if it is labelled, is part of a labelled merge, or shares most changed lines with a label.

Usage: search_replay.py PATCHSLEUTH CASES 'DIR/{owner}/{name}' [options of eval run]
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from stand_in import Call, Json, evaluate, tool_results

FILE = re.compile(r"[\w./-]*\w\.(?:c|h|cc|cpp|go|py|js|ts|java|rb|rs|php)\b")
NAME = re.compile(r"\b(?:[A-Za-z]\w*_\w+|\w*[a-z][A-Z]\w*)\b|(?<=`)\w{3,}(?=`)|\b\w{3,}(?=\(\))")
HASH = re.compile(r"^(?:\d+\. )?([0-9a-f]{12}) ", re.MULTILINE)
OPENING_WORDS = 40
MAX_MERGED = 21


def script(description: str, repository: str) -> list[Call]:
    own = "|".join(map(re.escape, repository.split("/")))
    text = re.sub(rf"https?://\S+|\b(?:{own}|github|repository|prior to)\b", "", description, flags=re.IGNORECASE)
    files = list(dict.fromkeys(FILE.findall(text)))
    names = list(dict.fromkeys(NAME.findall(FILE.sub("", text))))
    opening = " ".join(re.findall(r"[A-Za-z]\w{2,}", text)[:OPENING_WORDS])[:900]
    calls: list[Call] = [("search_commits", {"words": opening})]
    if files or names:
        calls.append(("search_commits", {"words": " ".join(files + names)[:900]}))
    calls += [("file_history", {"path": path}) for path in files[:2]]
    for name in names[:3]:
        calls += [("file_history", {"function": name}), ("find_string", {"text": name})]
    calls += [("search_commits", {"words": opening, "page": page}) for page in (2, 3)]
    return calls[:8]


def git(repo: str, *arguments: str) -> str:
    return subprocess.run(["git", "-C", repo, *arguments], capture_output=True, check=False).stdout.decode(
        errors="replace"
    )


def changed_lines(repo: str, commit: str) -> set[str]:
    lines = git(repo, "diff", "--unified=0", f"{commit}^", commit).splitlines()
    return {line for line in lines if line.startswith(("+", "-")) and not line.startswith(("+++", "---"))}


def shows_fix(text: str, case: Json, repo: str) -> bool:
    shown = set(HASH.findall(text))
    if shown & {commit[:12] for commit in case["fixes"] + case["equivalent"]}:
        return True
    for fix in case["fixes"]:
        merged, lines = git(repo, "rev-list", f"{fix}^..{fix}").split(), changed_lines(repo, fix)
        if len(merged) <= MAX_MERGED and shown & {commit[:12] for commit in merged}:
            return True
        if any(2 * len(lines & other) > len(lines | other) for other in (changed_lines(repo, it) for it in shown)):
            return True
    return False


def main(patchsleuth: str, cases: str, repos: str, *options: str) -> None:
    by_id = {case["id"]: case for case in map(json.loads, Path(cases).read_text().splitlines())}
    counts: Counter[str] = Counter()

    def reply(request: Json) -> list[Call]:
        task, results = request["messages"][1]["content"], "\n".join(tool_results(request))
        case = by_id[task.split()[1]]
        owner, name = case["repo"].split("/")
        is_shown = shows_fix(results or task, case, repos.format(owner=owner, name=name))
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        if turn == 0:
            counts.update({"advisories": 1, "the first page lacks the fix": not is_shown})
            if not is_shown:
                return script(case["description"], case["repo"])
        elif turn == 1:
            print(case["id"], "is shown" if is_shown else "stays out of sight", file=sys.stderr)
            counts.update({"the searches show it": is_shown, "commits that they show": len(set(HASH.findall(results)))})
            return [("list_candidates", {"page": 2})]
        else:
            counts["they or the next page show it"] += is_shown
        return [("submit_answer", {"reasoning": "Replayed.", "commit_ids": []})]

    evaluate(patchsleuth, cases, ["--agent", "always", "--repos", repos, *options], reply)
    for name, count in counts.items():
        print(f"{name:<32} {count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
