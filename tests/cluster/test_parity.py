"""Every job of the command line, done through the Python client alone on a server of its own, gives the same."""

import io
import json
import re
import zipfile

import pytest
from google.protobuf.json_format import MessageToDict
from patchsleuth.v1 import gateway_pb2
from patchsleuth.v1.advisory_pb2 import Advisory, AdvisoryInput
from patchsleuth_client import advisory_files
from rig import why
from shelf import ALIAS, ID, OLD, URL, record

MOMENTS = r"\d{4}-\d\d-\d\dT[\d:.]+Z|urn:uuid:[0-9a-f-]{36}"


def timeless(document):
    return re.sub(MOMENTS, "", document if isinstance(document, str) else document.decode())


def plain(value):
    """A message or the command's JSON, with enums spelled alike and without the empty fields that a message omits."""
    if hasattr(value, "DESCRIPTOR"):
        fields = {field.name: (field, content) for field, content in value.ListFields()}
        return plain({name: spelled(field, content) for name, (field, content) in fields.items()})
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items() if plain(inner)}
    return [plain(item) for item in value] if isinstance(value, list) else value


def spelled(field, content):
    def one(value):
        if field.enum_type:
            prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
            return field.enum_type.values_by_number[value].name.removeprefix(prefix).lower()
        return value.decode() if isinstance(value, bytes) else value

    return [one(value) for value in content] if field.is_repeated else one(content)


def finding_as_json(finding):
    fields = plain(finding)
    fix = fields.pop("fix", {})
    return fields | {{"members": "fix_set"}.get(name, name): value for name, value in fix.items()}


class Both:
    def __init__(self, rig, shelf):
        self.rig, self.shelf = rig, shelf
        self.client = rig.serve("server", "--allow", rig.folder, **shelf.environment).client()
        imported = self.client.import_advisories([shelf.file], covers=["PyPI"])
        said = self.json("db", "import", shelf.file, "--covers", "PyPI")
        assert (imported.imported, dict(imported.database.ecosystems)) == (1, said["database"]["ecosystems"])

    def text(self, *arguments, status=0):
        done = self.rig.run(*arguments, **self.shelf.environment)
        assert done.returncode == status, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--format", "json"))


@pytest.fixture
def both(rig, shelf):
    return Both(rig, shelf)


def test_any_form_of_an_advisory_finds_the_fix(both, shelf):
    client, expected = both.client, plain(both.json("find", ID))
    assert (expected["verdict"], expected["candidates"][0]["commit"]) == ("found", shelf.fix)
    several = json.dumps([shelf.record, record("PYSEC-2031-9", "Another flaw")]).encode("utf-16")
    selected = AdvisoryInput(document=several, select=ALIAS, package="shelf")
    for advisory in ID, Advisory(id=ID), shelf.file, shelf.file.read_text(), selected:
        assert finding_as_json(client.find(None, advisory)) == expected
    by_text = gateway_pb2.FindRequest(repo=str(shelf.repository), input=AdvisoryInput(id=ID))
    assert client.call("Find", by_text).finding.candidates[0].commit == shelf.fix

    assert "not_merged" in [one.code for one in client.find(shelf.repository, Advisory(id="CVE-2031-9999")).warnings]
    assert why(client.find, None, "CVE-2031-9999") == "UNKNOWN_ADVISORY"
    assert why(client.find, None, "A flaw somewhere") == "NO_REPOSITORY"
    assert why(client.find, None, several) == "SEVERAL_ADVISORIES"
    assert why(client.find, "/", ID) == "REPOSITORY_NOT_ALLOWED"
    assert why(client.find, None, ID, agent={"mode": "AGENT_MODE_ALWAYS"}) == "NO_MODEL"
    assert why(client.find, None, ID, top=5000) == "INVALID_ARGUMENT"
    assert why(client.repair, None, ID, at="absent") == "NOT_FOUND", "an error in a stream has a reason too"


def test_single_jobs(both, shelf):
    client = both.client
    for target, flag in ("1.0.0", "--at"), ("1.0.1", "--at"), (shelf.copy, "--dir"):
        reply = client.check(None, ID, target, gate="affected")
        assert plain(reply.check).items() <= plain(both.json("check", ID, flag, target)).items()
        both.text("check", ID, flag, target, "--fail-on", "affected", status=int(reply.fails_gate))
        assert reply.fails_gate == (target != "1.0.1")
        for form in "openvex", "cyclonedx", "sarif", "html":
            document = both.text("check", ID, flag, target, "--format", form)
            assert timeless(client.report(None, ID, form, target)) == timeless(document)
    for form in "osv", "openvex", "cyclonedx", "sarif", "patch", "html":
        assert timeless(client.report(None, shelf.file, form)) == timeless(
            both.text("find", shelf.file, "--format", form)
        )
    for form in "osv", "html":
        document = client.report(None, ID, form, options={"with_versions": True})
        assert timeless(document) == timeless(both.text("versions", ID, "--format", form))

    assert plain(client.versions(None, ID).versions)["releases"] == plain(both.json("versions", ID))["releases"]
    assert plain(client.explain(None, ID, "main")) == plain(both.json("explain", ID, "main"))
    assert plain(client.locate(None, ID, at="1.0.0")) == plain(both.json("locate", ID, "--at", "1.0.0"))
    assert plain(client.advisory(ALIAS).advisory).items() <= plain(both.json("advisory", ALIAS)).items()

    repair, patch = client.repair(None, ID, at="1.0.0"), both.rig.folder / "fix.patch"
    said = both.json("repair", ID, "--at", "1.0.0", "--output", patch)
    assert plain(repair) == plain(said) | {"patch": patch.read_text()}


def test_what_is_stored(both, shelf):
    client, repository = both.client, str(shelf.repository)
    assert client.index(repository).generation == both.json("index", "--repo", repository)["generation"]
    stored, listed = client.call("ListCache", gateway_pb2.ListCacheRequest()), both.json("cache", "list")
    assert [(one.repository.decode(), one.commits) for one in stored.repositories] == [
        (one["repository"], one["commits"]) for one in listed["repositories"]
    ]
    assert client.call("RemoveCache", gateway_pb2.RemoveCacheRequest(repo=repository)).freed_bytes
    database, status = MessageToDict(client.database()), both.json("db", "status")
    assert (int(database["records"]), database["covered"]) == (status["records"], {"PyPI": "COVERAGE_DECLARED"})

    client.decide(None, ID, "fix", commit=shelf.fix, reason="read", author="ann")
    client.decide(None, ID, "not_fix", commit="main", reason="later", author="ann")
    client.decide(None, ID, "not_affected", product=OLD, reason="unused", author="ann")
    both.text("confirm", ID, shelf.fix, "--share", "--reason", "read", "--author", "ann")
    both.text("decisions", "reject", ID, "main", "--reason", "later", "--author", "ann")
    both.text("decisions", "not-affected", ID, OLD, "--reason", "unused", "--author", "ann")
    ours, theirs = [plain(one) for one in client.decisions(page_size=2)], plain(both.json("decisions", "list"))
    for decision in ours + theirs:
        del decision["id"], decision["made"]["time"]
    assert ours == theirs and len(ours) == 3
    assert finding_as_json(client.find(None, ID)) == plain(both.json("find", ID))


def test_scans(both, shelf):
    client, sbom = both.client, shelf.sbom.read_bytes()
    plan, said = plain(client.plan_scan(sbom)), plain(both.json("scan", "sbom.json", "--dry-run"))
    plan["steps"] = [step.pop("component") | step for step in plan["steps"]]
    assert plan == said and [step["action"] for step in plan["steps"]] == ["check", "check", "skip"]

    scan, names = client.start_scan(sbom, keep_links=True), {"name": "sbom.json", "path": "sbom.json"}
    for form in "json", "csv", "openvex", "cyclonedx", "sarif", "html":
        document = both.text("scan", "sbom.json", "--format", form)
        assert timeless(client.export(scan, form, **names)[0]) == timeless(document)
    lines = both.text("scan", "sbom.json", "--format", "jsonl").splitlines()
    assert sorted(client.export(scan, "jsonl")[0].decode().splitlines()) == sorted(lines)
    linked = both.text("scan", "sbom.json", "--format", "cyclonedx", "--bom-link")
    assert timeless(client.export(scan, "cyclonedx", bom_link=True)[0]) == timeless(linked) and "urn:cdx:1/1#" in linked
    assert [client.export(scan, None, gate)[1].failing_rows for gate in (None, "affected", "not_checked")] == [0, 1, 2]
    both.text("scan", "sbom.json", "--fail-on", "affected", status=1)
    assert why(client.start_scan, client.export(scan, "openvex")[0]) == "VEX_AS_INPUT"


def test_source_scans(both, shelf):
    client = both.client
    scan = client.start_source_scan(shelf.application, upstreams=[URL.encode()])
    assert [(row.path, row.advisory) for row in client.rows(scan)] == [("vendor/shelf", ID)]
    for form in "json", "sbom", "sarif", "openvex":
        document = both.text("scan", "application", "--upstream", URL, "--format", form)
        assert timeless(client.export(scan, form, name="application", path="application")[0]) == timeless(document)
    series = client.scan_tree(shelf.application, upstreams=[URL.encode()], goal="TREE_GOAL_REPAIR")[-1].series
    assert b"PermissionError" in series.SerializeToString()


def test_enrichment(both, shelf):
    client, archive = both.client, io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.write(shelf.file, shelf.file.name)
    expected = both.text("scan", "advisories", "--format", "osv")
    assert f"{URL}#{shelf.fix}" in expected or f"{URL}/commit/{shelf.fix}" in expected
    for scan in client.start_scan(files=advisory_files(shelf.advisories)), client.start_scan(archive.getvalue()):
        document, summary = client.export(scan, "osv")
        assert timeless(document) == timeless(expected) and summary.enrichment.gained_fix == 1
    document = client.export(client.start_scan(ecosystem="pypi"), "osv")[0]
    assert timeless(document) == timeless(both.text("scan", "--ecosystem", "PyPI", "--format", "osv"))
