"""Whether any of osv-scalibr's version fixtures hides an advisory.

Each line of a fixture orders two versions. Both are scanned against advisories whose ranges contain them by that order.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

# A fixture's name, then OSV's ecosystem, and what comes before a package's name in its purl and in OSV.
ECOSYSTEMS = {
    "semver": ("npm", "npm/", ""),
    "nuget": ("NuGet", "nuget/", ""),
    "pub": ("Pub", "pub/", ""),
    "pypi": ("PyPI", "pypi/", ""),
    "maven": ("Maven", "maven/x/", "x:"),
    "rubygems": ("RubyGems", "gem/", ""),
    "packagist": ("Packagist", "composer/x/", "x/"),
    "cran": ("CRAN", "cran/", ""),
    "hackage": ("Hackage", "hackage/", ""),
}


def trials(fixture: Path) -> Iterator[tuple[str, list[dict[str, str]]]]:
    """Yields a version, and the events of a range that contains it."""
    for line in fixture.read_text().splitlines():
        if line.startswith(("#", "//")) or len(words := line.split()) != 3:
            continue
        low, high = (words[2], words[0]) if words[1] == ">" else (words[0], words[2])
        yield high, [{"introduced": low}]
        yield low, [{"introduced": "0"}, {"last_affected" if words[1] == "=" else "fixed": high}]
        if words[1] == "=":
            yield low, [{"introduced": high}]
            yield high, [{"introduced": "0"}, {"last_affected": low}]


def measure(binary: str, fixture: Path, home: Path) -> int:
    """Prints the outcomes of the trials, and returns how many were reported as clean."""
    ecosystem, in_purl, in_name = ECOSYSTEMS[fixture.name.split("-")[0]]
    cases = list(trials(fixture))
    with (home / "records").open("w") as records, (home / "purls").open("w") as purls:
        for number, (version, events) in enumerate(cases):
            package = {"ecosystem": ecosystem, "name": f"{in_name}p{number}"}
            affected = [{"package": package, "ranges": [{"type": "ECOSYSTEM", "events": events}]}]
            print(json.dumps({"id": f"XX-{number}", "affected": affected}), file=records)
            print(f"pkg:{in_purl}p{number}@{quote(version)}", file=purls)
    tool = [binary, "--offline", "--home", str(home)]
    subprocess.run([*tool, "db", "import", home / "records", "--covers", ecosystem], check=True, capture_output=True)
    scan = subprocess.run([*tool, "scan", home / "purls", "--format", "json"], check=True, capture_output=True)
    outcomes: Counter[str] = Counter()
    for row in json.loads(scan.stdout)["rows"]:
        if row["status"] == "no_advisories":
            print("  hidden:", *cases[int(row["name"].rsplit("p", 1)[1])])
            outcomes["hidden"] += 1
        else:
            outcomes[("listed" if row["listed"] else "matched") if row["advisory"] else row["reason"]["code"]] += 1
    print(f"{fixture.name}: {len(cases)} trials, {dict(outcomes)}")
    return outcomes["hidden"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("fixtures", type=Path, help="the folder semantic/testdata of google/osv-scalibr")
    arguments = parser.parse_args()
    hidden = 0
    for fixture in sorted(arguments.fixtures.glob("*.txt")):
        if fixture.name.split("-")[0] in ECOSYSTEMS:
            with tempfile.TemporaryDirectory() as home:
                hidden += measure(arguments.binary, fixture, Path(home))
    print(f"{hidden} hidden")
    raise SystemExit(hidden > 0)


if __name__ == "__main__":
    main()
