"""Processes are killed, and the answers stay those of one process."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from patchsleuth.v1 import consultation_pb2, gateway_pb2, scan_pb2
from patchsleuth.v1.gateway_pb2_grpc import GatewayServiceStub
from peers import advisory, bulk_input
from rig import free_port, refusal, until

WORK = "patchsleuth:jobs:1:work", "gateways"
QUICK_LEASE = "--job-lease-seconds", "2"


def asking_the_model(repository, number=0):
    agent = consultation_pb2.AgentOptions(mode=consultation_pb2.AGENT_MODE_ALWAYS)
    return gateway_pb2.FindRequest(repository=repository.encode(), advisory=advisory(number), agent=agent)


def stored(server):
    listed = server.client().stub.ListCache(gateway_pb2.ListCacheRequest()).repositories
    return [one.repository.decode() for one in listed]


def test_a_job_of_1000_items_survives_a_gateway_a_shard_and_redis(rig, forge, repositories, model):
    upload, mapping = bulk_input(rig.folder, repositories, 1000)
    alone = rig.serve("alone", "--allow", forge, *model.flags, **mapping).client()
    expected = sorted(alone.rows(alone.start_scan(*upload)), key=lambda row: row.number)
    assert [row.number for row in expected] == list(range(1, 1001))
    assert all(row.status == scan_pb2.OUTCOME_SEARCHED for row in expected)
    assert len({row.commit for row in expected}) > 200
    model_calls = len(model.paths)
    assert model_calls > 100

    redis = rig.redis()
    shards = [rig.serve(f"shard{n}", "shard", "--allow", forge, "--shard-name", f"shard-{n}") for n in range(2)]
    to_shards = "--shards", ",".join(shard.url for shard in shards)
    agent = rig.serve("agent", "agent", *to_shards, *model.flags)
    flags = "gateway", *to_shards, "--agents", agent.url, "--redis-url", redis.url, *QUICK_LEASE
    gateways = [rig.serve(f"gateway{n}", *flags, **mapping) for n in range(2)]
    # Like a load balancer, this connects to the first gateway that answers.
    client, both = gateways[0].client(), ",".join(gateway.url.removeprefix("http://") for gateway in gateways)
    client.stub = GatewayServiceStub(grpc.insecure_channel(f"ipv4:{both}", [("grpc.default_authority", "gateway")]))

    def run_to(share):
        """The model holds the job back, so each fault meets it unfinished and with every worker at work."""
        model.budget = model_calls + int(model_calls * share)
        for calls in range(len(model.paths), model.budget - 7):
            until(lambda calls=calls: len(model.paths) >= calls, f"the job moves on towards {share:.0%}")

    model.budget = model_calls
    scan_id = client.start_scan(*upload)
    with ThreadPoolExecutor() as pool:
        try:
            watched = pool.submit(lambda: list(client.rows(scan_id)))
            run_to(0.2)
            until(lambda: redis.ask("XPENDING", *WORK)[0] == 4, "both gateways hold parts")
            gateways[0].kill()
            run_to(0.45)
            shards[0].kill()
            run_to(0.7)
            redis.kill()
            model.budget += 10
            gateways[1].said("jobs wait for Redis")
            redis.start()
            finished = redis.ask("LLEN", f"patchsleuth:jobs:1:{scan_id}:rows")
        finally:
            model.budget = float("inf")
        rows = watched.result()

    assert 300 < finished < 1000, "Redis came back with the rows that it had, in the middle of the job"
    assert any(event.get("method", "").endswith("/Search") for event in shards[0].events())
    assert stored(gateways[1]) == sorted(repositories), "the other shard took over"
    assert sorted(rows, key=lambda row: row.number) == expected
    assert list(gateways[1].client().rows(scan_id)) == rows
    assert redis.ask("XLEN", WORK[0]) == 0


def test_requests_share_the_cache_and_do_without_it(rig, forge, repositories):
    redis = rig.redis()
    shard = rig.serve("shard", "shard", "--allow", forge)
    first, second = (rig.serve(name, "gateway", "--shards", shard.url, "--redis-url", redis.url) for name in "ab")
    finding = first.client().find(repositories[0], advisory())
    assert second.client().find(repositories[0], advisory()) == finding
    until(lambda: second.metric("patchsleuth_cache_lookups_total", result="hit"), "the hit is counted")
    assert second.metric("patchsleuth_cache_lookups_total", result="miss") == 0

    # A Redis that is silent, then one that is gone.
    redis.process.send_signal(signal.SIGSTOP)
    assert first.client().find(repositories[0], advisory()) == finding
    redis.kill()
    assert second.client().find(repositories[0], advisory()) == finding
    assert refusal(second.client().start_scan, b"CVE-2031-1000") == "UNAVAILABLE"


def test_a_shard_that_dies_between_two_calls_is_replaced(rig, forge, repositories, model):
    shards = [rig.serve(f"shard{n}", "shard", "--allow", forge) for n in range(2)]
    to_shards = "--shards", ",".join(shard.url for shard in shards)
    agent = rig.serve("agent", "agent", *to_shards, *model.flags)
    stub = rig.serve("gateway", "gateway", *to_shards, "--agents", agent.url, "--cache-seconds", "0").client().stub
    expected = stub.Find(asking_the_model(repositories[0])).finding
    model.budget = 0
    call = stub.Find.future(asking_the_model(repositories[0]))
    until(lambda: model.held, "the model is asked")
    next(shard for shard in shards if "/Update" in shard.log.read_text()).kill()
    model.budget = float("inf")
    finding = call.result().finding
    assert (finding.candidates, finding.fix, finding.warnings) == (expected.candidates, expected.fix, expected.warnings)
    assert expected.fix.members


def test_shards_are_found_through_one_name_and_keep_their_repositories_at_a_new_address(rig, forge, repositories):
    hosts, port = rig.folder / "hosts", free_port()
    hosts.write_text("127.0.0.2 shards.test\n127.0.0.3 shards.test\n")
    (rig.folder / "nsswitch.conf").write_text("hosts: files\n")
    own_names = 'mount --bind hosts /etc/hosts && mount --bind nsswitch.conf /etc/nsswitch.conf && exec "$@"'
    under = ["unshare", "--map-root-user", "--mount", "sh", "-c", own_names, "sh"]
    if subprocess.run([*under, "true"], cwd=rig.folder).returncode:
        pytest.skip("a process cannot have a hosts file of its own here")

    def shard(name, address):
        return rig.serve(name, "shard", "--allow", forge, "--listen", f"{address}:{port}")

    moving, _ = shard("a", "127.0.0.2"), shard("b", "127.0.0.3")
    gateway = rig.serve("gateway", "gateway", "--shards", f"shards.test:{port}", under=under, RESOLV_MULTI="on")

    def each_is_on_one_shard():
        for repository in repositories:
            gateway.client().find(repository, advisory())
        return stored(gateway) == sorted(repositories)

    assert each_is_on_one_shard()
    moving.kill()
    until(lambda: gateway.metric("patchsleuth_pool_members") == 1, "the gateway misses the shard")
    shard("a", "127.0.0.4")
    hosts.write_text("127.0.0.3 shards.test\n127.0.0.4 shards.test\n")
    until(lambda: gateway.metric("patchsleuth_pool_members") == 2, "the gateway finds it again")
    assert each_is_on_one_shard()


def test_an_item_that_kills_every_worker_ends_as_an_error_row(rig, forge, repositories, model):
    upload, mapping = bulk_input(rig.folder, repositories[:1], 6)
    redis = rig.redis()
    flags = "--allow", forge, *model.flags, "--redis-url", redis.url, "--job-lease-seconds", "1"
    server = rig.serve("server", *flags, **mapping)
    model.budget = 0
    scan_id = server.client().start_scan(*upload)
    for _ in range(5):
        until(lambda: model.held, "a worker reaches the item")
        server.kill()
        until(lambda: not model.held, "the worker is gone")
        server.start()
    model.budget = float("inf")
    rows = list(server.client().rows(scan_id))
    assert sorted(row.reason.code for row in rows) == [""] * 5 + ["worker_failed"]


def test_a_big_job_gives_way_and_can_be_cancelled(rig, forge, repositories, model):
    upload, mapping = bulk_input(rig.folder, repositories, 400)
    redis = rig.redis()
    shard = rig.serve("shard", "shard", "--allow", forge, "--max-calls", "32")
    agent = rig.serve("agent", "agent", "--shards", shard.url, *model.flags, "--max-calls", "4")
    flags = "--shards", shard.url, "--agents", agent.url, "--redis-url", redis.url, "--job-workers", "12", *QUICK_LEASE
    client = rig.serve("gateway", "gateway", *flags, **mapping).client()
    model.budget = 0
    scan_id = client.start_scan(*upload)
    until(lambda: model.held == 2, "the job has its half of the agent")
    until(
        lambda: agent.metric("rpc_server_call_duration_seconds_count", rpc_response_status_code="RESOURCE_EXHAUSTED"),
        "it wants more",
    )
    single = client.stub.Find.future(asking_the_model(repositories[0]))
    until(lambda: model.held == 3, "a single request gets through all the same")

    assert client.stub.CancelScan(scan_pb2.CancelScanRequest(id=scan_id)).scan.state == scan_pb2.SCAN_STATE_CANCELLED
    until(lambda: model.held == 1 and redis.ask("XLEN", WORK[0]) == 0, "the job's work has stopped")
    model.budget = float("inf")
    assert single.result().finding.agent.commits


def test_sigterm_finishes_calls_and_hands_parts_back(rig, forge, repositories, model):
    upload, mapping = bulk_input(rig.folder, repositories[:1], 6)
    # With this lease, only a part that was handed back is taken again in time.
    flags = "--allow", forge, *model.flags, "--redis-url", rig.redis().url, "--job-lease-seconds", "3600"
    leaving = rig.serve("leaving", *flags, **mapping)
    client, model.budget = leaving.client(), 0
    call, scan_id = client.stub.Find.future(asking_the_model(repositories[1])), client.start_scan(*upload)
    until(lambda: model.held == 2, "both are under way")
    watch = client.stub.WatchScan(scan_pb2.WatchScanRequest(id=scan_id))
    next(watch)
    leaving.process.terminate()
    leaving.said("draining")
    assert refusal(list, watch) == "UNAVAILABLE", "a watcher is sent on to another gateway"
    until(lambda: model.abandoned, "the part is dropped")
    with pytest.raises(OSError, match="503"):
        leaving.readiness()
    model.budget = float("inf")
    assert call.result().finding.agent.commits
    assert leaving.process.wait() == 0
    assert "with calls in flight" not in leaving.log.read_text()
    rows = rig.serve("staying", *flags, **mapping).client().rows(scan_id)
    assert [row.status for row in rows] == [scan_pb2.OUTCOME_SEARCHED] * 6
