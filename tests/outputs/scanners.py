"""grype and trivy must hide what git cleared, and nothing else: scanners.py BINARY FOLDER TOOLS.

Their databases are made here, with one record that matches every version, so that they need no network.
"""

import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import trivy_database

binary, work, tools = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
grype, trivy = tools / "grype", tools / "trivy"
DATABASE = """
create table db_metadata (build_timestamp datetime, model integer, revision integer, addition integer);
create table providers (id text primary key);
create table blobs (id integer primary key, value text);
create table packages (id integer primary key, ecosystem text, name text);
create table vulnerability_handles (id integer primary key, name text, status text, provider_id text, blob_id integer);
create table affected_package_handles (
    id integer primary key, vulnerability_id integer, operating_system_id integer, package_id integer, blob_id integer);
insert into db_metadata values ('2024-04-01T00:00:00Z', 6, 1, 4);
insert into providers values ('github');
insert into blobs values (1, '{"id": "CVE-2024-1000"}');
insert into blobs values (2, '{"ranges": [{"version": {"type": "python", "constraint": "<99"}}]}');
insert into packages values (1, 'python', 'example');
insert into vulnerability_handles values (1, 'CVE-2024-1000', 'active', 'github', 1);
insert into affected_package_handles values (1, 1, null, 1, 2);
"""
os.environ |= {f"GRYPE_{name}": "false" for name in ("CHECK_FOR_APP_UPDATE", "DB_AUTO_UPDATE", "DB_VALIDATE_AGE")}
os.environ["GRYPE_DB_CACHE_DIR"] = str(work / "grype")
database = sqlite3.connect(work / "vulnerability.db")
database.executescript(DATABASE)
database.close()
subprocess.run([grype, "db", "import", work / "vulnerability.db"], check=True)
trivy_database.write(work / "trivy", "example", "CVE-2024-1000")

ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.0.1"}]}]
affected = [{"package": {"ecosystem": "PyPI", "name": "example"}, "ranges": ranges}]
record = {"id": "PYSEC-2024-1", "aliases": ["CVE-2024-1000"], "details": "Path traversal.", "affected": affected}
(work / "advisory.json").write_text(json.dumps(record))
fix = subprocess.check_output(["git", "-C", work / "repo", "rev-parse", "main~1"], text=True).strip()

# 2.0.0 has no tag, so only the advisory clears it.
for checked, scanned, hidden in [
    ("1.0.1", "1.0.1", True),
    ("1.0.1", "1.0.0", False),
    ("1.0.0", "1.0.0", False),
    ("2.0.0", "2.0.0", False),
    ("main~1", "1.0.0", False),
]:
    check = [binary, "check", work / "advisory.json", "--repo", work / "repo", "--at", checked, "--fix", fix]
    (work / "vex.json").write_bytes(subprocess.check_output([*check, "--format", "openvex"]))
    scan = [grype, f"pkg:pypi/example@{scanned}", "--vex", work / "vex.json", "--output", "json"]
    report = json.loads(subprocess.check_output(scan))
    counts = len(report["matches"]), len(report.get("ignoredMatches", []))
    assert counts == ((0, 1) if hidden else (1, 0)), (checked, scanned, counts)


def purl(version: str) -> str:
    return f"pkg:pypi/example@{version}"


def write_sbom(upper: str) -> None:
    """The product depends on 1.0.1, and `upper` on the affected 1.0.0."""
    lower = "ref 1.0.0"
    versions = ["1.0.1", "1.0.0"]
    components = [
        {"type": "library", "bom-ref": f"ref {v}", "name": "example", "version": v, "purl": purl(v)} for v in versions
    ]
    direct = ["ref 1.0.1", *([lower] if upper == "app" else [])]
    beneath = [] if upper == "app" else [{"ref": upper, "dependsOn": [lower]}]
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": "urn:uuid:3e671687-395b-41f5-a30f-a58921a69b79",
        "version": 1,
        "metadata": {"component": {"type": "application", "bom-ref": "app", "name": "app"}},
        "components": components,
        "dependencies": [{"ref": "app", "dependsOn": direct}, *beneath],
    }
    (work / "sbom.json").write_text(json.dumps(document))


def shown(scanner: str, *options: str) -> list[str]:
    """The versions that the scanner still reports, given our VEX in the format of these options."""
    sbom, vex = work / "sbom.json", work / "vex.json"
    vex.write_bytes(subprocess.check_output([binary, "scan", sbom, *options]))
    if scanner == "grype":
        report = json.loads(subprocess.check_output([grype, f"sbom:{sbom}", "--vex", vex, "--output", "json"]))
        return sorted(match["artifact"]["version"] for match in report["matches"])
    offline = ["--skip-db-update", "--offline-scan", "--skip-version-check", "--disable-telemetry", "--quiet"]
    command = [trivy, "sbom", sbom, "--vex", vex, "--cache-dir", work / "trivy", "--format", "json", *offline]
    results = json.loads(subprocess.check_output(command))["Results"]
    return sorted(found["InstalledVersion"] for result in results for found in result.get("Vulnerabilities", []))


# Now the advisory lists every version, so that 1.0.1 is a finding, which the confirmed fix clears.
ranges[0]["events"] = [{"introduced": "0"}]
(work / "advisory.json").write_text(json.dumps(record))
subprocess.run([binary, "confirm", work / "advisory.json", fix, "--repo", work / "repo"], check=True)
subprocess.run([binary, "db", "import", work / "advisory.json", "--covers", "PyPI"], check=True)
Path(os.environ["PATCHSLEUTH_HOME"], "repositories.toml").write_text(f'[packages]\n"pkg:pypi/example" = "{work}/repo"')
OPENVEX, CYCLONEDX = ["--format", "openvex"], ["--format", "cyclonedx", "--bom-link"]
for upper, scanner, options, expected in [
    ("ref 1.0.1", "grype", OPENVEX, ["1.0.0"]),
    ("ref 1.0.1", "trivy", OPENVEX, ["1.0.0"]),
    # CycloneDX cannot clear a package without all that is beneath it.
    ("ref 1.0.1", "trivy", CYCLONEDX, ["1.0.0", "1.0.1"]),
    ("app", "trivy", CYCLONEDX, ["1.0.0"]),
]:
    write_sbom(upper)
    assert (versions := shown(scanner, *options)) == expected, (upper, scanner, options, versions)
print("grype and trivy hide the fixed version alone")
