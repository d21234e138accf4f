#!/usr/bin/env python3
"""List BackportBench's commit pairs for compare.py, as far as their repositories are at hand.

  backportbench.py high_quality_backports.jsonl --repos 'DIR/{owner}/{name}' > backports.jsonl

The pairs are those of https://github.com/BackportBench/BackportBench (MIT), labelled by its authors. They name a
repository without its owner, so each is looked for in every clone of that name.
"""

import argparse
import glob
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from mine import changed_paths, git, is_source


def is_usable(repo: str, commit: str) -> bool:
    """Whether the commit is there, is no merge, and changes source."""
    try:
        parents = git(repo, "rev-parse", f"{commit}^@").split()
        return len(parents) == 1 and any(map(is_source, changed_paths(repo, commit)))
    except subprocess.CalledProcessError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--repos", required=True, help="where a repository is, with {owner} and {name}")
    options = parser.parse_args()
    owner_in = re.compile(re.escape(options.repos).replace(r"\{owner\}", "(.+)").replace(r"\{name\}", ".+"))
    fates: Counter[str] = Counter()
    for pair in map(json.loads, options.pairs.read_text().splitlines()):
        name, fix, backport = pair["repo"], pair["source_commit"], pair["target_commit"]
        clones = glob.glob(options.repos.format(owner="*", name=name))
        usable = [clone for clone in clones if is_usable(clone, fix) and is_usable(clone, backport)]
        fates[
            "listed" if usable else "with a commit that is missing, a merge or no source" if clones else "no clone"
        ] += 1
        for clone in usable[:1]:
            fix, backport = git(clone, "rev-parse", fix, backport).split()
            print(json.dumps({"repo": f"{owner_in.findall(clone)[0]}/{name}", "fix": fix, "backport": backport}))
    print(*(f"{fate}: {count}" for fate, count in fates.items()), sep="\n", file=sys.stderr)


if __name__ == "__main__":
    main()
