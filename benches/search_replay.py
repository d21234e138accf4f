"""Counts how often a fixed script of searches shows a fix that the first page of candidates lacks.

The script is one turn of at most eight calls, made of the names and the opening words of the advisory. No model runs,
so this measures what the tools can bring into sight, and not whether a model would ask for it or know it.

Usage: search_replay.py PATCHSLEUTH CASES [options of eval run]
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from stand_in import Call, Json, evaluate, tool_results

FILE = re.compile(r"[\w./-]*\w\.(?:c|h|cc|cpp|go|py|js|ts|java|rb|rs|php)\b")
NAME = re.compile(r"\b(?:[A-Za-z]\w*_\w+|\w*[a-z][A-Z]\w*)\b|(?<=`)\w{3,}(?=`)|\b\w{3,}(?=\(\))")
HASH = re.compile(r"^(?:\d+\. )?([0-9a-f]{12}) ", re.MULTILINE)
OPENING_WORDS = 40


def script(description: str) -> list[Call]:
    text = re.sub(r"https?://\S+", "", description)
    files = list(dict.fromkeys(FILE.findall(text)))
    names = list(dict.fromkeys(NAME.findall(FILE.sub("", text))))
    calls: list[Call] = [("search_commits", {"words": " ".join(text.split()[:OPENING_WORDS])[:900]})]
    if files or names:
        calls.append(("search_commits", {"words": " ".join(files + names)[:900]}))
    calls += [("file_history", {"path": path}) for path in files[:2]]
    for name in names[:3]:
        calls += [("file_history", {"function": name}), ("find_string", {"text": name})]
    return calls[:8]


def main(patchsleuth: str, cases: str, *options: str) -> None:
    by_id = {case["id"]: case for case in map(json.loads, Path(cases).read_text().splitlines())}
    counts: Counter[str] = Counter()

    def reply(request: Json) -> list[Call]:
        task, results = request["messages"][1]["content"], tool_results(request)
        case = by_id[task.split()[1]]
        right = {commit[:12] for commit in case["fixes"] + case["equivalent"]}
        if results:
            counts["the script shows the fix"] += bool(right & set(HASH.findall("\n".join(results))))
            counts["commits that it shows"] += len(set(HASH.findall("\n".join(results))))
        else:
            counts["advisories"] += 1
            if not right & set(HASH.findall(task)):
                counts["the first page lacks the fix"] += 1
                return script(case["description"])
        return [("submit_answer", {"reasoning": "Replayed.", "commit_ids": []})]

    evaluate(patchsleuth, cases, ["--agent", "always", *options], reply)
    for name, count in counts.items():
        print(f"{name:<32} {count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
