"""A scan's peak memory against the size of its input, for invented documents of 60 MB in each format."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from scan_scale import measure

SIZE = 60_000_000
TEXT = "A path traversal in read_page lets a client read files outside the root. " * 4


def purl(n: int) -> str:
    return f"pkg:pypi/kit{n}@1.0"


def component(n: int) -> str:
    hashes = [{"alg": "SHA-256", "content": f"{n:064x}"}]
    licenses = [{"license": {"id": "Apache-2.0"}}]
    head = {"type": "library", "bom-ref": purl(n), "name": f"kit{n}", "version": "1.0", "purl": purl(n)}
    return json.dumps(head | {"hashes": hashes, "licenses": licenses})


def xml_component(n: int) -> str:
    head = f'<component type="library" bom-ref="{purl(n)}"><name>kit{n}</name><version>1.0</version>'
    hashes = f'<hashes><hash alg="SHA-256">{n:064x}</hash></hashes>'
    return f"{head}{hashes}<licenses><license><id>MIT</id></license></licenses><purl>{purl(n)}</purl></component>"


def package(n: int) -> str:
    refs = [{"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": purl(n)}]
    head = {"name": f"kit{n}", "SPDXID": f"SPDXRef-{n}", "versionInfo": "1.0", "downloadLocation": "NOASSERTION"}
    return json.dumps(head | {"externalRefs": refs})


def trivy_finding(n: int) -> str:
    head = {"VulnerabilityID": f"CVE-2031-{n}", "PkgName": f"kit{n // 5}", "InstalledVersion": "1.0"}
    links = [f"https://example.invalid/{n}/{k}" for k in range(8)]
    return json.dumps(head | {"FixedVersion": "2.0", "Severity": "HIGH", "Description": TEXT, "References": links})


def nvd_record(n: int) -> str:
    cpe = {"vulnerable": True, "criteria": f"cpe:2.3:a:x:kit{n}:*:*:*:*:*:*:*:*", "versionEndExcluding": "2.0"}
    record = {"id": f"CVE-2031-{n}", "descriptions": [{"lang": "en", "value": TEXT}]}
    return json.dumps({"cve": record | {"configurations": [{"nodes": [{"cpeMatch": [cpe] * 4}]}]}})


# What comes before the items, each item, and what comes after them.
DOCUMENTS: dict[str, tuple[str, Callable[[int], str], str]] = {
    "CycloneDX": ('{"bomFormat": "CycloneDX", "components": [', component, "]}"),
    "CycloneDX, nested": ('{"bomFormat": "CycloneDX", "components": [{"name": "a", "components": [', component, "]}]}"),
    "CycloneDX, XML": ("<bom><components>", xml_component, "</components></bom>"),
    "SPDX from GitHub": ('{"sbom": {"spdxVersion": "SPDX-2.3", "packages": [', package, "]}}"),
    "trivy": ('{"SchemaVersion": 2, "Results": [{"Type": "pip", "Vulnerabilities": [', trivy_finding, "]}]}"),
    "NVD": ('{"vulnerabilities": [', nvd_record, "]}"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--format", default="json")
    arguments = parser.parse_args()
    for name, (opening, item, closing) in DOCUMENTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            file, count = Path(scratch, "input"), 0
            with file.open("w") as document:
                size = document.write(opening)
                while size < SIZE:
                    size += document.write(("," if count and opening[0] == "{" else "") + item(count))
                    count += 1
                document.write(closing)
            command = [arguments.binary, "--offline", "--home", scratch, "scan", str(file)]
            wall, _, peak = measure([*command, "--format", arguments.format])
            print(f"{name}: {count} items | {wall:.0f} s | {peak:.0f} MiB | {peak * 2**20 / size:.1f} times its size")


if __name__ == "__main__":
    main()
