#!/usr/bin/env python3
"""Compare the `functions` of a fix with the symbols that the Go database and RustSec list.

  functions.py train.jsonl --bin BIN --repos 'DIR/{owner}/{name}' --home INDEXES --go VULNDB --rust ADVISORY_DB

VULNDB and ADVISORY_DB are clones of golang/vulndb and RustSec/advisory-db. Go's derived symbols are left out: they only
call the flawed ones. Rust's paths are compared by their last name, since RustSec gives the exported path.
"""

import argparse
import json
import os
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

ID = re.compile(r"CVE-\d+-\d+|GHSA(?:-\w{4}){3}")


def records(clone: str, folder: str) -> dict[str, str]:
    """Each file's text, by its path."""
    command = ["git", "-C", clone, "grep", "-z", "-e", "", "HEAD", "--", folder]
    files: dict[str, list[str]] = defaultdict(list)
    for line in subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace").split("\n"):
        path, _, text = line.partition("\0")
        files[path].append(text)
    return {path: "\n".join(lines) for path, lines in files.items()}


def go_symbols(text: str) -> set[str]:
    lists = re.findall(r"^ +symbols:\n((?: +- \S+\n)+)", text, flags=re.MULTILINE)
    return {symbol for own in lists for symbol in re.findall(r"- (\S+)", own)}


def rust_symbols(text: str) -> set[str]:
    return set(re.findall(r'"[\w:]+::(\w+)" *= *\[', text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    for option in ("--bin", "--repos", "--home", "--go", "--rust"):
        parser.add_argument(option, required=True)
    options = parser.parse_args()

    listed: dict[str, tuple[str, set[str]]] = {}
    for name, clone, folder, read in (
        ("go", options.go, "data/reports", go_symbols),
        ("rust", options.rust, "crates", rust_symbols),
    ):
        for text in records(clone, folder).values():
            if symbols := read(text):
                listed |= dict.fromkeys(ID.findall(text), (name, symbols))
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    environment = os.environ | {"PATCHSLEUTH_HOME": options.home, "PATCHSLEUTH_OFFLINE": "1"}
    for case in map(json.loads, options.cases.read_text().splitlines()):
        for database, symbols in [listed[own] for own in (case["id"], *case["aliases"]) if own in listed][:1]:
            owner, name = case["repo"].split("/")
            command = [options.bin, "find", "--description=A flaw.", "--format=json"]
            command += ["--repo", options.repos.format(owner=owner, name=name), *(f"--fix={f}" for f in case["fixes"])]
            reply = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
            names = {function["name"].rpartition("::")[2] for function in reply["functions"]}
            hits = len(names & symbols)
            totals[database].update(cases=1, some=hits > 0, hits=hits, named=len(names), listed=len(symbols))
    for database, total in totals.items():
        precision, recall = (100 * total["hits"] / max(total[whole], 1) for whole in ("named", "listed"))
        print(f"{database} cases={total['cases']} some={total['some']} precision={precision:.0f} recall={recall:.0f}")


if __name__ == "__main__":
    main()
