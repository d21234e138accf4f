"""Scans an SBOM offline twice, each time in an empty data folder: once whole, and once killed halfway and resumed.

Fails unless both give the same rows.
"""

import argparse
import collections
import json
import subprocess
import tempfile
import time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("sbom")
    parser.add_argument("--database", nargs="+", required=True, help="folders or archives of advisories")
    parser.add_argument("--covers", required=True, help="the ecosystems that they cover, with commas between")
    parser.add_argument("--mirrors", required=True, help="such as /srv/mirrors/{owner}/{name}.git")
    arguments = parser.parse_args()

    def prepared_scan(home: str) -> list[str]:
        tool = [arguments.binary, "--offline", "--home", home]
        load = [*tool, "db", "import", *arguments.database, "--covers", arguments.covers]
        subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
        with open(f"{home}/repositories.toml", "w") as mapping:
            print("mirrors =", json.dumps([arguments.mirrors]), file=mapping)
        return [*tool, "scan", arguments.sbom, "--format", "jsonl"]

    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        scan, start = prepared_scan(first), time.monotonic()
        whole = subprocess.check_output(scan).splitlines()
        print(f"{len(whole)} rows in {time.monotonic() - start:.0f} s")
        rows = [json.loads(line) for line in whole]
        kinds = ((row["status"], row["reason"]["code"] if row["reason"] else row["check"]["basis"]) for row in rows)
        for kind, count in collections.Counter(kinds).most_common():
            print(count, *kind)

        # Rows that need no repository finish at once, so only the others count towards halfway.
        scan, left = prepared_scan(second), sum(row["verdict"] is not None for row in rows) // 2
        with subprocess.Popen(scan, stdout=subprocess.PIPE) as killed:
            for line in killed.stdout or []:
                left -= json.loads(line)["verdict"] is not None
                if left <= 0:
                    killed.kill()
                    break
        resumed = subprocess.run(scan, check=True, capture_output=True)
        print(resumed.stderr.decode(), end="")
        if b"resuming" not in resumed.stderr:
            raise SystemExit("the scan was over before it could be killed")
        if sorted(resumed.stdout.splitlines()) != sorted(whole):
            raise SystemExit("the rows differ")
        print("the rows are the same, byte for byte")


if __name__ == "__main__":
    main()
