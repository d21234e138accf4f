"""Every real sample through the binary, and what `scan` writes of it against the formats' own schemas."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from jsonschema.validators import validator_for
from referencing import Registry, Resource

FORMATS = Path(os.environ["SHARED"]) / "formats"
ADVISORIES = ["osv-json", "osv-yaml", "cve5", "nvd", "github-advisory", "rustsec", "csaf"]
INVENTORIES = [
    "cyclonedx-json",
    "cyclonedx-xml",
    "spdx-json",
    "spdx-tag-value",
    "spdx3",
    "grype",
    "trivy",
    "osv-scanner",
]


def samples(folders):
    return [path for folder in folders for path in sorted((FORMATS / folder).iterdir())]


def validator(name):
    schemas = {path.name: json.loads(path.read_text()) for path in (FORMATS / "schemas").iterdir()}
    parts = ["spdx.schema.json", "jsf-0.82.schema.json"]
    resources = [(f"http://cyclonedx.org/schema/{part}", Resource.from_contents(schemas[part])) for part in parts]
    return validator_for(schemas[name])(schemas[name], registry=Registry().with_resources(resources))


class Samples(unittest.TestCase):
    def setUp(self):
        home = self.enterContext(tempfile.TemporaryDirectory())
        self.environment = {"PATH": os.environ["PATH"], "PATCHSLEUTH_HOME": home, "PATCHSLEUTH_OFFLINE": "1"}

    def output(self, *arguments, form="json"):
        command = [os.environ["PATCHSLEUTH"], *arguments, "--format", form]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_every_advisory_is_shown_and_found_again_by_its_id(self):
        self.output("db", "import", *(FORMATS / folder for folder in ADVISORIES))
        for path in samples(ADVISORIES):
            with self.subTest(path.name):
                first = self.output("scan", path, "--dry-run")["findings"][0]["advisory"]
                shown, stored = self.output("advisory", path, "--select", first), self.output("advisory", first.lower())
                self.assertEqual([shown["id"], stored["id"]], [first, first])
                self.assertLessEqual(set(shown["fixed_versions"]), set(stored["fixed_versions"]))

    def test_every_component_has_a_row_and_every_document_is_valid(self):
        schemas = {"openvex": "openvex.schema", "cyclonedx": "bom-1.6.schema", "sarif": "sarif-schema-2.1.0"}
        validators = {form: validator(f"{name}.json") for form, name in schemas.items()}
        for path in samples(INVENTORIES):
            with self.subTest(path.name):
                read, rows = self.output("scan", path, "--dry-run"), self.output("scan", path)["rows"]
                for listed, fields in [("components", ["name", "purl"]), ("findings", ["advisory", "purl"])]:
                    wanted, got = ({tuple(item[f] for f in fields) for item in items} for items in (read[listed], rows))
                    self.assertLessEqual(wanted, got)
                # There is no database and no repository here, so nothing can have been cleared.
                self.assertEqual({row["status"] for row in rows if row["advisory"]} - {"not_checked", "decided"}, set())
                for form, checker in validators.items():
                    if read["findings"] or form != "openvex":
                        checker.validate(self.output("scan", path, form=form))
