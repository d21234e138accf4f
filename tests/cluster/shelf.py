"""A small project with one fix, its advisories, an SBOM that has it, and an application that holds a copy."""

import json
import subprocess

from rig import ROOT

ID, ALIAS, VAGUE = "PYSEC-2031-1", "CVE-2031-1001", "PYSEC-2031-2"
URL = "https://git.invalid/team/shelf"
OLD, NEW = "pkg:pypi/shelf@1.0.0", "pkg:pypi/shelf@1.0.1"


def record(id, details, **more):
    versions = {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.0.1"}]}
    affected = {"package": {"ecosystem": "PyPI", "name": "shelf"}, "ranges": [versions]}
    references = [{"type": "PACKAGE", "url": URL}]
    return {"id": id, "modified": "2024-01-01T00:00:00Z", "details": details, "affected": [affected]} | {
        "references": references,
        **more,
    }


class Shelf:
    """Its files are in the folder, and `environment` maps its address to the repository there."""

    def __init__(self, folder):
        self.repository, self.advisories, self.sbom = folder / "shelf", folder / "advisories", folder / "sbom.json"
        # Enough code for a copy to be recognised.
        self.repository.mkdir()
        for part in "routes", "templates", "sessions":
            steps = (
                f"def {part}_{n}(request):\n    return render(request.{part}[{n}], depth={n})\n" for n in range(40)
            )
            (self.repository / f"{part}.py").write_text("\n".join(steps))
        subprocess.run([ROOT / "tests/example-repository.sh", self.repository], check=True)
        self.fix = self.git("rev-parse", "main~1")
        self.advisories.mkdir()
        details = "Path traversal in serve_file in static.py lets a client read files outside the root."
        self.record = record(ID, details, aliases=[ALIAS], credits=[{"name": "A reporter"}])
        self.file = self.advisories / f"{ID}.json"
        self.file.write_text(json.dumps(self.record))
        components = [{"name": "shelf", "bom-ref": purl, "purl": purl} for purl in (OLD, NEW, "pkg:npm/other@1")]
        bom = {"bomFormat": "CycloneDX", "serialNumber": "urn:uuid:1", "components": components}
        self.sbom.write_text(json.dumps(bom))
        self.application = folder / "application"
        self.copy = self.application / "vendor/shelf"
        self.copy.mkdir(parents=True)
        for name in self.git("ls-tree", "-r", "--name-only", "v1.0.0").split():
            (self.copy / name).parent.mkdir(exist_ok=True)
            (self.copy / name).write_text(self.git("show", f"v1.0.0:{name}") + "\n")
        mapping = f'[packages]\n"pkg:pypi/shelf" = "{URL}"\n[repositories]\n"{URL}" = "{self.repository}"\n'
        (folder / "mapping.toml").write_text(mapping)
        self.environment = {"PATCHSLEUTH_MAPPING": str(folder / "mapping.toml")}

    def git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.repository, *arguments], text=True).strip()
