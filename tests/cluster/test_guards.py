"""Each guard refuses. Every file and server that is named here is the test's own."""

import shutil
import subprocess

import grpc
import pytest
from patchsleuth.v1 import gateway_pb2, indexer_pb2, indexer_pb2_grpc, scan_pb2
from patchsleuth.v1.advisory_pb2 import Advisory
from patchsleuth_client import Client
from peers import GitHost, advisory, bulk_input, description, make_repository
from rig import ROOT, refusal, until

LIST = gateway_pb2.ListCacheRequest()


def serving(folder):
    return "--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key"


def showing(folder):
    return "--client-cert", folder / "tls.crt", "--client-key", folder / "tls.key"


def test_tls_and_mutual_tls(rig, forge, repositories, secrets):
    strangers, ca = rig.folder / "strangers", secrets / "ca.crt"
    subprocess.run([ROOT / "k8s/make-secrets.sh", strangers], check=True)
    server = rig.serve("server", "--allow", forge, *serving(secrets / "shard-tls"), "--client-ca", ca)

    def find(url, *flags):
        return rig.run("find", "--server", url, "--repo", repositories[0], "--description", description(0), *flags)

    ours = showing(secrets / "gateway-tls")
    assert find(server.url, "--server-ca", ca, *ours).returncode == 0
    for url, flags in [
        (server.url.replace("https", "http"), []),
        (server.url, ["--server-ca", ca]),
        (server.url, ["--server-ca", ca, *showing(strangers / "gateway-tls")]),
        (server.url, ["--server-ca", ca, *showing(secrets / "public-tls")]),
        (server.url, ["--server-ca", strangers / "ca.crt", *ours]),
    ]:
        assert find(url, *flags).returncode == 3, flags

    elsewhere = rig.serve("elsewhere", "--listen", "127.0.0.2:0", "--allow", forge, *serving(secrets / "shard-tls"))
    assert "not valid for name" in find(elsewhere.url, "--server-ca", ca).stderr
    gateway = rig.serve("gateway", "gateway", "--shards", server.url, "--server-ca", ca)
    assert refusal(gateway.client().find, repositories[0], advisory()) == "UNAVAILABLE"
    mismatched = rig.run("serve", "--check", "--tls-cert", ca, "--tls-key", secrets / "shard-tls/tls.key")
    assert (mismatched.returncode, "TLS" in mismatched.stderr) == (2, True)


def test_a_token_is_needed_and_can_be_revoked(rig, forge, repositories):
    server = rig.serve("server", "--allow", forge, "--tokens", rig.tokens(ann=["*"], bob=["*"]))
    for token in [None, "secret-of-nobody", "ann"]:
        assert refusal(server.client(token).find, repositories[0], advisory()) == "UNAUTHENTICATED"
    ann = server.client("secret-of-ann")
    assert refusal(ann.stub.ListCache, LIST, metadata=[("patchsleuth-caller", "ann")]) == "UNAUTHENTICATED"
    assert ann.find(repositories[0], advisory()).candidates
    indexer = indexer_pb2_grpc.IndexerServiceStub(grpc.insecure_channel(server.url.removeprefix("http://")))
    assert refusal(indexer.ListStored, indexer_pb2.ListStoredRequest(), metadata=ann.metadata) == "UNIMPLEMENTED"

    rig.tokens(bob=["*"])
    server.said("read the tokens again")
    assert refusal(ann.find, repositories[0], advisory()) == "UNAUTHENTICATED"


def test_each_token_has_its_own_rate_limit(rig):
    slow = {"repositories": ["*"], "requests-per-second": 0.001, "burst": 2}
    server = rig.serve("server", "--tokens", rig.tokens(ann=slow, bob=slow))
    for client in server.client("secret-of-ann"), server.client("secret-of-bob"):
        for _ in range(2):
            client.stub.ListCache(LIST, metadata=client.metadata)
        assert refusal(client.stub.ListCache, LIST, metadata=client.metadata) == "RESOURCE_EXHAUSTED"


def test_a_token_reads_only_its_repositories_whatever_is_cached(rig, forge, repositories, peer):
    host, own = peer(GitHost(forge)), rig.folder / "bobs"
    urls = [f"http://{host.host}/project{number}" for number in range(2)]
    mine = make_repository(own / "mine.git")
    (own / "link.git").symlink_to(repositories[0])
    borrower = shutil.copytree(mine, own / "borrower.git")
    (borrower / "objects/info/alternates").write_text(f"{repositories[0]}/objects\n")
    allowed = "--allow", f"{forge},{own},{host.host}"
    shard = rig.serve("shard", "shard", *allowed, PATCHSLEUTH_OFFLINE="0")
    gateway = rig.serve(
        "gateway", "gateway", "--shards", shard.url, "--tokens", rig.tokens(ann=["*"], bob=[own, urls[1]])
    )
    ann, bob = gateway.client("secret-of-ann"), gateway.client("secret-of-bob")

    for repository in repositories[0], f"{urls[0]}.git", str(own / "link.git"), str(borrower), f"file://{borrower}":
        assert ann.find(repository, advisory()).candidates
        assert refusal(bob.find, repository, advisory()) == "PERMISSION_DENIED"
    for repository in mine, f"{urls[1]}.git":
        assert bob.find(repository, advisory()).candidates
    listed = bob.stub.ListCache(LIST, metadata=bob.metadata).repositories
    assert {one.repository.decode() for one in listed} == {mine, urls[1], str(borrower), f"file://{borrower}"}
    removal = gateway_pb2.RemoveCacheRequest(repository=repositories[0].encode())
    assert refusal(bob.stub.RemoveCache, removal, metadata=bob.metadata) == "PERMISSION_DENIED"


@pytest.mark.parametrize("store", ["journal", "redis"])
def test_a_job_belongs_to_its_token_and_runs_with_its_rights(rig, forge, repositories, store):
    upload, mapping = bulk_input(rig.folder, repositories[:2], 14)
    redis = ["--redis-url", rig.redis().url] if store == "redis" else []
    server = rig.serve(
        "server", "--allow", forge, "--tokens", rig.tokens(ann=repositories[:1], bob=["*"]), *redis, **mapping
    )
    ann, bob = server.client("secret-of-ann"), server.client("secret-of-bob")
    scan_id = ann.start_scan(*upload, request_id="nightly")
    assert ann.start_scan(*upload, request_id="nightly") == scan_id != bob.start_scan(*upload, request_id="nightly")
    assert refusal(ann.start_scan, b"CVE-2031-1000", request_id="nightly") == "ALREADY_EXISTS"
    for method in "GetScan", "ListScanRows", "CancelScan":
        request = getattr(scan_pb2, f"{method}Request")(id=scan_id)
        assert refusal(getattr(bob.stub, method), request, metadata=bob.metadata) == "NOT_FOUND"
    assert refusal(list, bob.rows(scan_id)) == "NOT_FOUND"
    rows = list(ann.rows(scan_id))
    assert {(row.repository, bool(row.commit), row.reason.code) for row in rows} == {
        (repositories[0], True, ""),
        (repositories[1], False, "repository_failed"),
    }

    request, paged = scan_pb2.ListScanRowsRequest(id=scan_id, page_size=5), []
    for _ in range(3):
        page = ann.stub.ListScanRows(request, metadata=ann.metadata)
        request.page_token, paged = page.next_page_token, paged + list(page.rows)
    assert (paged, request.page_token) == (rows, "")
    request.page_token = "99999999"
    assert refusal(ann.stub.ListScanRows, request, metadata=ann.metadata) == "INVALID_ARGUMENT"


def test_a_token_cannot_pile_up_jobs(rig):
    flags = "--redis-url", rig.redis().url, "--job-workers", "0", "--tokens", rig.tokens(ann=["*"], bob=["*"])
    server = rig.serve("server", *flags)
    ann = server.client("secret-of-ann")
    first, *_ = [ann.start_scan(b"CVE-2031-1000", request_id=str(number)) for number in range(32)]
    assert refusal(ann.start_scan, b"CVE-2031-1000") == "RESOURCE_EXHAUSTED"
    assert ann.start_scan(b"CVE-2031-1000", request_id="0") == first
    assert server.client("secret-of-bob").start_scan(b"CVE-2031-1000")


def test_only_allowed_hosts_and_folders_are_read_redirects_included(rig, forge, repositories, peer):
    inside = peer(GitHost(forge))
    redirecting = peer(GitHost(forge, redirect_to=inside))
    (rig.folder / "open").mkdir()
    allowed = "--allow", rig.folder / "open", "--allow", redirecting.host
    client = rig.serve("server", *allowed, PATCHSLEUTH_OFFLINE="0").client()
    for repository in [
        repositories[0],
        f"file://{repositories[0]}",
        f"{rig.folder}/open/../../{forge.name}/project0.git",
        f"http://{inside.host}/project0.git",
        f"http://{redirecting.host}@{inside.host}/project0.git",
    ]:
        assert refusal(client.find, repository, advisory()) == "PERMISSION_DENIED", repository
    assert refusal(client.find, f"http://{redirecting.host}/project0.git", advisory()) == "FAILED_PRECONDITION"
    assert redirecting.paths and not inside.paths

    wider = rig.serve("wider", *allowed, "--allow", inside.host, PATCHSLEUTH_OFFLINE="0").client()
    assert wider.find(f"http://{redirecting.host}/project0.git", advisory()).candidates


def test_large_messages_and_uploads_are_refused(rig, forge, repositories):
    client = rig.serve("server", "--allow", forge, "--max-message-mib", "2", "--max-upload-mib", "3").client()
    assert refusal(client.find, repositories[0], Advisory(details="x" * (2 << 20))) == "OUT_OF_RANGE"
    assert refusal(client.start_scan, b"#" * (4 << 20)) == "OUT_OF_RANGE"
    assert client.start_scan(b"CVE-2031-1000\n" + b"#" * (2 << 20))


def test_secrets_stay_out_of_logs_and_answers(rig, forge, repositories, model, peer):
    host, redis = peer(GitHost(forge)), rig.redis("--requirepass", "hush-redis")
    flags = "--allow", host.host, "--tokens", rig.tokens(hush=["*"]), *model.flags, "--log-level", "trace"
    secrets = {
        "PATCHSLEUTH_REDIS_URL": redis.url.replace("//", "//:hush-redis@"),
        "PATCHSLEUTH_MODEL_KEY": "hush-model",
    }
    server = rig.serve("server", *flags, PATCHSLEUTH_OFFLINE="0", **secrets)
    client = server.client("secret-of-hush")
    seen = [client.find(f"http://me:hush-git@{host.host}/project0.git", advisory(3))]
    assert model.paths
    redis.kill()
    for call in [
        lambda: client.find(f"http://me:hush-git@{host.host}/absent.git", advisory()),
        lambda: client.find("ftp://me:hush-git@git.invalid/a", advisory()),
        lambda: client.start_scan(b"CVE-2031-1000"),
        lambda: Client(server.url, "hush-wrong").find(repositories[0], advisory()),
    ]:
        with pytest.raises(grpc.RpcError) as caught:
            call()
        seen.append(caught.value.details())
    until(lambda: "UNAUTHENTICATED" in server.log.read_text(), "the last call is logged")
    seen += [server.log.read_text(), rig.run("serve", "--help", **secrets).stdout]
    seen.append(rig.run("serve", "--check", "--redis-url", "http://:hush-redis@redis.invalid").stderr)
    assert not [text for text in map(str, seen) if "hush-" in text or "secret-of" in text]
