"""How a scan's time and memory grow from 10,000 components to 100,000.

Everything grows with the SBOM: one component in ten has an advisory of its own, and one in a hundred also has a
repository, in which its fix is found and checked.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

SIZES = (10_000, 100_000)


def make_repository(folder: Path) -> None:
    git = ["git", "-C", str(folder), "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    subprocess.run(["git", "init", "--quiet", str(folder)], check=True)
    for version, guard in [("1.0", ""), ("2.0", "    assert '..' not in name, 'path traversal'\n")]:
        (folder / "pages.py").write_text(f"def read_page(name):\n{guard}    return open(name).read()\n")
        for step in [["add", "."], ["commit", "--quiet", "-m", f"Read pages, {version}"], ["tag", f"v{version}"]]:
            subprocess.run([*git, *step], check=True)


def make_inputs(folder: Path, size: int) -> None:
    """Writes the inputs piece by piece, because a child's peak memory starts at its parent's."""
    with (folder / "sbom.json").open("w") as sbom:
        sbom.write('{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [')
        for n in range(size):
            purl = f"pkg:pypi/kit{n}@1.0"
            padding = [
                {"name": "syft:cpe23", "value": f"cpe:2.3:a:maker{k}:kit{n}:1.0:*:*:*:*:*:*:*"} for k in range(9)
            ]
            component = {"name": f"kit{n}", "version": "1.0", "purl": purl, "bom-ref": purl, "properties": padding}
            sbom.write(("," if n else "") + json.dumps(component))
        sbom.write("]}")
    ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "2.0"}]}]
    with (folder / "records.json").open("w") as records:
        for n in range(0, size, 10):
            affected = [{"package": {"ecosystem": "PyPI", "name": f"kit{n}"}, "ranges": ranges}]
            record = {"id": f"PYSEC-2031-{n}", "details": "Path traversal in read_page.", "affected": affected}
            print(json.dumps(record), file=records)
    packages = (f'"pkg:pypi/kit{n}" = "../repo"\n' for n in range(0, size, 100))
    (folder / "repositories.toml").write_text("[packages]\n" + "".join(packages))


def measure(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB."""
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--formats", nargs="+", default=["json", "cyclonedx", "html"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        make_repository(Path(scratch, "repo"))
        scans = []
        for size in SIZES:
            home = Path(scratch, str(size))
            home.mkdir()
            make_inputs(home, size)
            tool = [arguments.binary, "--offline", "--home", str(home)]
            measure([*tool, "db", "import", str(home / "records.json"), "--covers", "PyPI"])
            scans.append([*tool, "scan", str(home / "sbom.json"), "--format"])
        for form in arguments.formats:
            small, large = (measure([*scan, form]) for scan in scans)
            figures = zip(["wall s", "CPU s", "MiB"], small, large, strict=True)
            print(form, *(f"{name} {a:.1f} -> {b:.1f} (x{b / a:.1f})" for name, a, b in figures), sep=" | ")


if __name__ == "__main__":
    main()
