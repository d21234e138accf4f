"""A client of the gateway. As a program: patchsleuth_client.py URL REPOSITORY DESCRIPTION"""

import hashlib
import os
import queue
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status
from patchsleuth.v1 import (
    check_pb2,
    database_pb2,
    decision_pb2,
    gateway_pb2,
    locate_pb2,
    lookup_pb2,
    repair_pb2,
    scan_export_pb2,
    scan_pb2,
    scan_plan_pb2,
    tree_scan_pb2,
    vendored_pb2,
)
from patchsleuth.v1.advisory_pb2 import Advisory, AdvisoryInput
from patchsleuth.v1.finding_pb2 import Finding, Verdict
from patchsleuth.v1.gateway_pb2_grpc import GatewayServiceStub
from patchsleuth.v1.scan_pb2 import ListedFile, ScanRow

PART_BYTES = 1 << 20
MAX_SOURCE_BYTES = 2 << 20
PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)

# A str is an id, a description or a whole document. Bytes are a document, and a Path is a file here.
AnyAdvisory: TypeAlias = Advisory | AdvisoryInput | str | bytes | Path


def reason(error: grpc.RpcError) -> str:
    """Why a call failed, such as NO_REPOSITORY. It is the name of the status code if nothing more is known."""
    status, info = rpc_status.from_call(error), ErrorInfo()
    is_given = status and any(detail.Unpack(info) for detail in status.details)
    return str(info.reason if is_given else error.code().name)


class Client:
    """Keyword arguments are fields of the request. A repository of None is inferred from the advisory.

    `stub` has every RPC; pass it `metadata`.
    """

    def __init__(self, url: str, token: str | None = None, ca: Path | None = None) -> None:
        scheme, _, target = url.rpartition("://")
        options = [("grpc.max_receive_message_length", 64 << 20)]
        if scheme == "https":
            channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(ca and ca.read_bytes()), options)
        else:
            channel = grpc.insecure_channel(target, options)
        self.stub = GatewayServiceStub(channel)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def call(self, method: str, request: Any, timeout: float | None = None) -> Any:
        return getattr(self.stub, method)(request, metadata=self.metadata, timeout=timeout)

    def find(
        self, repository: str | None, advisory: AnyAdvisory, timeout: float | None = None, **fields: Any
    ) -> Finding:
        return self.call("Find", _search(repository, advisory, fields), timeout).finding

    def check(
        self, repository: str | None, advisory: AnyAdvisory, target: str | Path, gate: str | None = None, **fields: Any
    ) -> gateway_pb2.CheckResponse:
        """The target is a version or a ref, or a Path to a folder here. `gate` is "affected" or "unknown"."""
        request = gateway_pb2.CheckRequest(search=_search(repository, advisory, fields), gate=_named("GATE", gate))
        _aim(request, target)
        while (reply := self.call("Check", request)).needed:
            _supply(request, Path(target), reply)
        return reply

    def versions(self, repository: str | None, advisory: AnyAdvisory, **fields: Any) -> gateway_pb2.VersionsResponse:
        return self.call("Versions", gateway_pb2.VersionsRequest(search=_search(repository, advisory, fields)))

    def report(
        self,
        repository: str | None,
        advisory: AnyAdvisory,
        format: str,
        target: str | Path | None = None,
        options: dict[str, Any] | None = None,
        **fields: Any,
    ) -> bytes:
        """A find, or a check of the target, as "osv", "openvex", "cyclonedx", "sarif", "patch" or "html"."""
        request = gateway_pb2.ReportRequest(
            subject=gateway_pb2.CheckRequest(search=_search(repository, advisory, fields)),
            options=check_pb2.ReportOptions(format=_named("REPORT_FORMAT", format), **options or {}),
        )
        if target is not None:
            _aim(request.subject, target)
        while (reply := self.call("Report", request)).result.needed:
            _supply(request.subject, Path(target or ""), reply.result)
        return bytes(reply.document)

    def explain(self, repository: str | None, advisory: AnyAdvisory, commit: str) -> Any:
        return self.call(
            "Explain", gateway_pb2.ExplainRequest(commit=commit, **_about(repository, advisory))
        ).explanation

    def locate(self, repository: str | None, advisory: AnyAdvisory, **fields: Any) -> Any:
        return self.call("Locate", locate_pb2.LocateRequest(**_about(repository, advisory), **fields)).suspects

    def repair(self, repository: str | None, advisory: AnyAdvisory, **fields: Any) -> repair_pb2.Repair:
        *_, last = self.call("Repair", repair_pb2.RepairRequest(**_about(repository, advisory), **fields))
        return last.repair

    def advisory(self, advisory: AnyAdvisory) -> lookup_pb2.LookUpAdvisoryResponse:
        return self.call("LookUpAdvisory", lookup_pb2.LookUpAdvisoryRequest(**_given(advisory)))

    def index(self, repository: str) -> Any:
        *_, last = self.call("Index", gateway_pb2.IndexRequest(repository=os.fsencode(repository)))
        return last.snapshot

    def start_scan(
        self, content: bytes = b"", files: Iterable[ListedFile] = (), request_id: str = "", **fields: Any
    ) -> str:
        """Returns the scan's id. A second call with one request id starts nothing new."""
        parts = _upload(content, files, fields | {"request_id": request_id or str(uuid.uuid4())})
        return str(self.call("CreateScan", parts).scan.id)

    def plan_scan(self, content: bytes = b"", files: Iterable[ListedFile] = (), **fields: Any) -> Any:
        """A dry run of start_scan."""
        plan, parts = scan_plan_pb2.PlanScanResponse(), _upload(content, files, fields)
        for reply in self.call("PlanScan", (scan_plan_pb2.PlanScanRequest(part=part) for part in parts)):
            plan.MergeFrom(reply)
        return plan

    def start_source_scan(self, folder: Path | None, **options: Any) -> str:
        """Scans the copies in a folder here, or in a `fork`. Returns the scan's id."""
        return str(self.scan_tree(folder, **options)[-1].scan.id)

    def scan_tree(self, folder: Path | None, **options: Any) -> list[tree_scan_pb2.ScanTreeResponse]:
        """The gateway's steps for any `goal`. Only the files that it asks for are sent."""
        root, request = folder or Path(), tree_scan_pb2.ScanTreeRequest
        paths, steps = _listed(root) if folder else [], []
        needs: queue.Queue[Any] = queue.Queue()

        def turns() -> Iterator[Any]:
            yield request(options=tree_scan_pb2.TreeScanOptions(**options))
            yield from (request(entries=[_entry(root, path)]) for path in paths)
            yield request(end_of_turn=True)
            for files in iter(needs.get, None):
                for at in files:
                    yield request(contents=[vendored_pb2.TreeContent(file=at, content=_source(root, paths[at]))])
                yield request(end_of_turn=True)

        try:
            for step in self.call("ScanTree", turns()):
                needs.put(step.needed.files) if step.HasField("needed") else steps.append(step)
        finally:
            needs.put(None)
        return steps

    def rows(self, scan_id: str, retries: int = 8) -> Iterator[ScanRow]:
        """Each row once, as it is finished. A broken stream is taken up where it broke."""
        request, failures = scan_pb2.WatchScanRequest(id=scan_id), 0
        while True:
            try:
                for update in self.call("WatchScan", request):
                    request.page_token, failures = update.next_page_token, 0
                    yield from update.rows
                break
            except grpc.RpcError as error:
                if error.code() not in PASSING or failures == retries:
                    raise
                time.sleep(0.25 * 2**failures)
                failures += 1
        if update.scan.state != scan_pb2.SCAN_STATE_SUCCEEDED:
            raise RuntimeError(f"the scan did not finish: {update.scan.failure or 'it was cancelled'}")

    def export(
        self, scan_id: str, format: str | None, gate: str | None = None, min_severity: str | None = None, **fields: Any
    ) -> tuple[bytes, scan_export_pb2.ScanSummary]:
        """Waits for the scan. Formats, gates and severities are spelled as on the command line."""
        for _ in self.rows(scan_id):
            pass
        request = scan_export_pb2.ExportScanRequest(
            id=scan_id,
            format=_named("SCAN_FORMAT", format),
            gate=_named("GATE", gate),
            min_severity=_named("SEVERITY", min_severity),
            **fields,
        )
        parts = list(self.call("ExportScan", request))
        return b"".join(part.content for part in parts), parts[-1].summary

    def decide(self, repository: str | None, advisory: AnyAdvisory, kind: str, **fields: Any) -> decision_pb2.Decision:
        """The kinds "fix" and "not_fix" take a `commit`; "not_affected" takes a `product` and a `reason`."""
        fields |= _about(repository, advisory) | {"kind": _named("DECISION_KIND", kind)}
        return self.call("RecordDecision", decision_pb2.RecordDecisionRequest(**fields)).decision

    def decisions(self, **fields: Any) -> Iterator[decision_pb2.Decision]:
        request = decision_pb2.ListDecisionsRequest(**fields)
        while True:
            page = self.call("ListDecisions", request)
            yield from page.decisions
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def withdraw(self, decision_id: str, **fields: Any) -> decision_pb2.Decision:
        return self.call("WithdrawDecision", decision_pb2.WithdrawDecisionRequest(id=decision_id, **fields)).decision

    def import_decisions(self, decisions: Iterable[decision_pb2.Decision]) -> int:
        return int(self.call("ImportDecisions", decision_pb2.ImportDecisionsRequest(decisions=decisions)).imported)

    def import_advisories(self, files: Iterable[Path] = (), **fields: Any) -> database_pb2.ImportAdvisoriesResponse:
        parts = [database_pb2.ImportAdvisoriesRequest(**fields)]
        for file in files:
            pieces = (database_pb2.AdvisoryFile(name=str(file), content=part) for part in _parts(file.read_bytes()))
            parts += (database_pb2.ImportAdvisoriesRequest(files=[piece]) for piece in pieces)
        return self.call("ImportAdvisories", iter(parts))

    def database(self) -> database_pb2.AdvisoryDatabase:
        return self.call("GetAdvisoryDatabase", database_pb2.GetAdvisoryDatabaseRequest()).database


def advisory_files(folder: Path) -> list[ListedFile]:
    """A folder of advisories, as the `files` of start_scan."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    shown = (file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts))
    return [ListedFile(name=str(file), content=file.read_bytes()) for file in shown]


def _named(enum: str, value: str | None) -> str | None:
    return value and f"{enum}_{value.upper()}"


def _given(advisory: AnyAdvisory) -> dict[str, Any]:
    if isinstance(advisory, Advisory):
        return {"advisory": advisory}
    if isinstance(advisory, str):
        return {"input": AdvisoryInput(text=advisory)}
    if isinstance(advisory, bytes | Path):
        return {"input": AdvisoryInput(document=advisory if isinstance(advisory, bytes) else advisory.read_bytes())}
    return {"input": advisory}


def _about(repository: str | None, advisory: AnyAdvisory) -> dict[str, Any]:
    return _given(advisory) | {"repository": os.fsencode(repository or "")}


def _search(repository: str | None, advisory: AnyAdvisory, fields: dict[str, Any]) -> gateway_pb2.FindRequest:
    return gateway_pb2.FindRequest(**_about(repository, advisory), **fields)


def _parts(content: bytes) -> Iterator[bytes]:
    return (content[at : at + PART_BYTES] for at in range(0, max(len(content), 1), PART_BYTES))


def _upload(content: bytes, files: Iterable[ListedFile], fields: dict[str, Any]) -> Iterator[Any]:
    parts = [scan_pb2.CreateScanRequest(**fields)]
    parts += (scan_pb2.CreateScanRequest(content=part) for part in _parts(content))
    return iter(parts + [scan_pb2.CreateScanRequest(files=[file]) for file in files])


def _aim(request: gateway_pb2.CheckRequest, target: str | Path) -> None:
    if isinstance(target, Path):
        request.target.folder.CopyFrom(check_pb2.Folder(name=str(target), paths=_listed(target)))
    else:
        request.target.at = target


def _supply(request: gateway_pb2.CheckRequest, folder: Path, reply: gateway_pb2.CheckResponse) -> None:
    """The gateway chooses among the listed files, and each only once."""
    sent = request.target.folder
    offered = set(sent.paths) - {file.path for file in sent.files}
    if not offered.issuperset(reply.needed):
        raise RuntimeError("the gateway asked for a file that was not on offer")
    sent.files.extend(check_pb2.FolderFile(path=path, content=_source(folder, path)) for path in reply.needed)
    request.finding.CopyFrom(reply.finding)


def _listed(folder: Path) -> list[bytes]:
    """A link to a folder outside is listed with a slash, so that it is neither read nor passed over."""

    def refuse(error: OSError) -> None:
        raise error

    paths = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if name not in (".git", ".hg", ".svn")]
        outside = [name for name in folders if not Path(parent, name).resolve().is_relative_to(folder.resolve())]
        start = os.path.relpath(parent, folder)
        paths += [os.fsencode(Path(start, name)) for name in files]
        paths += [os.fsencode(Path(start, name)) + b"/" for name in outside]
    return sorted(paths)


def _source(folder: Path, path: bytes) -> bytes | None:
    file = (folder / os.fsdecode(path)).resolve()
    may_be_sent = file.is_relative_to(folder.resolve()) and file.is_file() and file.stat().st_size <= MAX_SOURCE_BYTES
    return file.read_bytes() if may_be_sent else None


def _entry(folder: Path, path: bytes) -> vendored_pb2.TreeEntry:
    name, content = path.decode(errors="replace"), _source(folder, path)
    if content is None:
        return vendored_pb2.TreeEntry(path=name, problem="it is over 2 MiB, or is no file inside the folder")
    return vendored_pb2.TreeEntry(path=name, blob=hashlib.sha1(b"blob %d\0%s" % (len(content), content)).digest())


def main(url: str, repository: str, description: str) -> None:
    ca = os.environ.get("PATCHSLEUTH_SERVER_CA")
    client = Client(url, os.environ.get("PATCHSLEUTH_TOKEN"), Path(ca) if ca else None)
    finding = client.find(repository, description)
    print(Verdict.Name(finding.verdict))
    for candidate in finding.candidates:
        print(candidate.commit, f"{candidate.confidence:.2f}", repr(candidate.subject))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
