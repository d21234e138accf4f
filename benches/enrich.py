"""Enriches real OSV records in one run, checks them against the schema, and runs again.

Usage: enrich.py BINARY RECORDS '/mirrors/{path}' osv.schema.json WORK

Of the records in the folder, it takes every one whose repository has a mirror. WORK is a new folder, and keeps the
enriched records. It needs jsonschema.
"""

import hashlib
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker


def scan(binary: str, *arguments: str | Path) -> tuple[str, str, float, float]:
    """Runs a scan. Returns its stdout, its stderr, and its wall and CPU seconds."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([binary, "scan", *arguments], capture_output=True, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return done.stdout, done.stderr, time.perf_counter() - started, cpu


def undated(lines: str) -> list[dict[str, Any]]:
    return [json.loads(line) | {"modified": None} for line in lines.splitlines()]


def main(binary: str, records: str, mirrors: str, schema: str, folder: str) -> None:
    (work := Path(folder).resolve()).mkdir()
    (work / "mapping.toml").write_text(f"mirrors = [{json.dumps(mirrors)}]\n")
    os.environ.update(PATCHSLEUTH_HOME=f"{work}/home", PATCHSLEUTH_MAPPING=f"{work}/mapping.toml")
    os.environ.update(PATCHSLEUTH_OFFLINE="1")
    steps = json.loads(scan(binary, records, "--dry-run", "--format", "json")[0])["steps"]
    mirrored = {step["advisory"]: step["repository"] for step in steps if (step["repository"] or "").startswith("/")}
    (chosen := work / "records").mkdir()
    for file in Path(records).rglob("*"):
        if file.stem in mirrored:
            shutil.copy(file, chosen)
    print(f"{len(mirrored)} of {len(steps)} records, in {len(set(mirrored.values()))} repositories", flush=True)

    outputs = []
    for name in "first", "unchanged", "with only the indexes":
        if name == "with only the indexes":
            for derived in work / "home/findings", *work.glob("home/repositories/*/prepared"):
                shutil.rmtree(derived)
        output, said, seconds, cpu = scan(binary, chosen, "--format", "osv")
        print(
            f"{name}: {seconds:.2f} s, {cpu:.2f} s of CPU, {len(mirrored) / seconds:.1f} records a second", flush=True
        )
        outputs.append(undated(output))
    assert all(later == outputs[0] for later in outputs), "every run writes the same records"
    (work / "enriched.jsonl").write_text(output)
    print(said)

    validator = Draft202012Validator(json.loads(Path(schema).read_text()), format_checker=FormatChecker())
    written = [json.loads(line) for line in output.splitlines()]
    invalid = [record["id"] for record in written if not validator.is_valid(record)]
    print(f"{len(written) - len(invalid)} of {len(written)} records pass the schema", *invalid)
    # A sample to read is the first of these that gained a fix.
    order = sorted((record["id"] for record in written), key=lambda id: hashlib.sha256(id.encode()).digest())
    (work / "order.txt").write_text("\n".join(order))


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(*sys.argv[1:])
