"""How many jobs there may be, how they are stored and for how long, and what becomes of them when their token goes."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from patchsleuth.v1 import scan_pb2
from peers import bulk_input
from rig import ROOT, refusal, until
from test_faults import asking_the_model

PREFIX = "patchsleuth:jobs:1:"
DAY = 86400


def state(client, scan_id):
    return client.stub.GetScan(scan_pb2.GetScanRequest(id=scan_id), metadata=client.metadata).scan


def test_jobs_created_at_once_on_two_gateways_keep_to_the_limit(rig):
    flags = "--redis-url", rig.redis().url, "--job-workers", "0"
    clients = [rig.serve(name, *flags).client() for name in "ab"]

    def create(number):
        try:
            return clients[number % 2].start_scan(b"CVE-2031-1000") and "OK"
        except grpc.RpcError as error:
            return error.code().name

    with ThreadPoolExecutor(60) as pool:
        assert Counter(pool.map(create, range(60))) == {"OK": 32, "RESOURCE_EXHAUSTED": 28}


def test_a_job_expires_seven_days_after_it_ends(rig):
    redis = rig.redis()
    client = rig.serve("server", "--redis-url", redis.url, "--job-workers", "0").client()
    running, just_ended, long_ended = ids = [client.start_scan(b"CVE-2031-1000") for _ in range(3)]
    for scan_id in ids:
        job, year = f"{PREFIX}{scan_id}:job", state(client, scan_id).created[:4]
        redis.ask("HSET", job, "created", redis.ask("HGET", job, "created").replace(f'"{year}-', '"2000-'))
    for scan_id, days in (just_ended, 6), (long_ended, 8):
        client.stub.CancelScan(scan_pb2.CancelScanRequest(id=scan_id))
        redis.ask("HINCRBY", f"{PREFIX}{scan_id}:job", "ended", str(-days * DAY))

    client.start_scan(b"CVE-2031-1000")
    assert state(client, running).state == scan_pb2.SCAN_STATE_PLANNING
    assert state(client, just_ended).state == scan_pb2.SCAN_STATE_CANCELLED
    assert refusal(state, client, long_ended) == "NOT_FOUND"
    assert not redis.ask("KEYS", f"{PREFIX}{long_ended}*")


@pytest.mark.parametrize("store", ["journal", "redis"])
def test_revoking_a_token_ends_its_calls_streams_and_jobs(rig, forge, repositories, model, store):
    upload, mapping = bulk_input(rig.folder, repositories[:1], 6)
    redis = rig.redis() if store == "redis" else None
    flags = ["--redis-url", redis.url, "--job-lease-seconds", "1"] if redis else []
    tokens = rig.tokens(ann=["*"], bob=["*"])
    server = rig.serve("server", "--allow", forge, "--tokens", tokens, *model.flags, *flags, **mapping)
    ann, bob, model.budget = server.client("secret-of-ann"), server.client("secret-of-bob"), 0
    scan_id = ann.start_scan(*upload)
    calls = [
        client.stub.Find.future(asking_the_model(repository), metadata=client.metadata)
        for client, repository in [(ann, repositories[1]), (bob, repositories[2])]
    ]
    watch = ann.stub.WatchScan(scan_pb2.WatchScanRequest(id=scan_id), metadata=ann.metadata)
    next(watch)
    until(lambda: model.held == 3, "the job and both calls wait for the model")

    rig.tokens(bob=["*"])
    assert refusal(list, watch) == calls[0].code().name == "UNAUTHENTICATED"
    until(lambda: model.abandoned == 2, "the work for the token has stopped")
    model.budget = float("inf")
    assert calls[1].result().finding.agent.commits, "another token's call goes on"
    if redis:
        job = f"{PREFIX}{scan_id}:job"
        until(lambda: redis.ask("HGET", job, "state") == "failed", "the job has used up its tries")

    rig.tokens(ann=["*"])
    until(lambda: server.log.read_text().count("read the tokens again") == 2, "the token is back")
    scan = state(ann, scan_id)
    assert (scan.state, scan.failure) == (scan_pb2.SCAN_STATE_FAILED, "its token is no longer valid")


def test_a_running_job_loses_the_repositories_that_its_token_loses(rig, forge, repositories, model):
    upload, mapping = bulk_input(rig.folder, repositories[:1], 6)
    server = rig.serve("server", "--allow", forge, "--tokens", rig.tokens(ann=["*"]), *model.flags, **mapping)
    ann, model.budget = server.client("secret-of-ann"), 0
    scan_id = ann.start_scan(*upload)
    until(lambda: model.held, "the fourth advisory waits for the model")
    rig.tokens(ann=repositories[1:2])
    server.said("read the tokens again")
    model.budget = float("inf")
    assert [row.reason.code for row in ann.rows(scan_id)] == [""] * 3 + ["find_failed"] * 3


def test_jobs_of_version_1_go_on(rig):
    """The keys are as release 0.1 leaves them. Change the code to suit them, and never this layout."""
    redis, samples = rig.redis(), ROOT / "crates/scan/tests/v1"
    job, upload, plan, rows = (
        (samples / name).read_text() for name in ["job.json", "input.json", "plan.json", "rows.jsonl"]
    )
    running, planning = f"{PREFIX}0a", f"{PREFIX}0b"
    counts = "rows", 3, "parts", 1, "queued", 1, "left", 1
    for command in [
        ("XGROUP", "CREATE", f"{PREFIX}work", "gateways", 0, "MKSTREAM"),
        ("SADD", f"{PREFIX}all", "0a", "0b"),
        ("HSET", f"{running}:job", "created", job, "owner", "", "state", "running", *counts),
        ("HSET", f"{running}:parts", 1, plan),
        ("HSET", f"{running}:tries", "plan", 1, 1, 1),
        ("SADD", f"{running}:done", 1, 3),
        ("RPUSH", f"{running}:rows", *rows.splitlines()),
        ("XADD", f"{PREFIX}work", "*", "job", "0a", "part", 1),
        ("HSET", f"{planning}:job", "created", json.dumps(json.loads(job) | {"id": "0b"}), "owner", ""),
        ("HSET", f"{planning}:job", "state", "planning", "rows", 0),
        ("HSET", f"{planning}:parts", "plan", upload),
        ("XADD", f"{PREFIX}work", "*", "job", "0b", "part", "plan"),
    ]:
        redis.ask(*map(str, command))

    client = rig.serve("server", "--redis-url", redis.url).client()
    resumed = [(row.name, row.commit[:12], row.reason.code) for row in client.rows("0a")]
    assert resumed == [("bare", "", "no_purl"), ("lantern-kit", "816887e140d9", ""), ("slow", "", "repository_failed")]
    assert {row.name for row in client.rows("0b")} == {"bare", "lantern-kit", "slow"}
