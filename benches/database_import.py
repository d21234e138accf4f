"""How long importing ten records into a database of 100,000 takes, against the first import."""

import argparse
import json
import tempfile
from pathlib import Path

from scan_scale import measure


def write_records(file: Path, numbers: range, day: int) -> None:
    with file.open("w") as records:
        for n in numbers:
            ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": f"2.{day}"}]}]
            record = {
                "id": f"PYSEC-2031-{n}",
                "modified": f"2031-01-{day:02}T00:00:00Z",
                "aliases": [f"CVE-2031-{n}"],
                "details": "A path traversal in read_page lets a client read other files. " * 3,
                "affected": [{"package": {"ecosystem": "PyPI", "name": f"kit{n // 4}"}, "ranges": ranges}],
                "references": [{"type": "FIX", "url": f"https://github.com/example/kit{n // 4}/commit/{n:040x}"}],
            }
            print(json.dumps(record), file=records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Five of the ten replace a record, and five are new.
        imports = {"first": (range(100_000), 1), "ten": (range(99_995, 100_005), 2)}
        seconds = []
        for name, (numbers, day) in imports.items():
            write_records(Path(scratch, name), numbers, day)
            command = [arguments.binary, "--offline", "--home", scratch, "db", "import", f"{scratch}/{name}"]
            seconds.append(measure(command)[0])
        print(f"first {seconds[0]:.2f} s | ten more {seconds[1]:.3f} s | ratio {seconds[1] / seconds[0]:.4f}")


if __name__ == "__main__":
    main()
