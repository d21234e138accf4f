"""Overload, deadlines, cancellation and the disk quota."""

import itertools
import os
from collections import Counter
from functools import partial

import pytest
from patchsleuth.v1 import gateway_pb2
from peers import GitHost, advisory, make_repository
from rig import refusal, until
from test_faults import asking_the_model, stored

CAPACITY = 4


def test_ten_times_the_capacity_keeps_memory_flat_and_recovers(rig, forge, repositories, model):
    # Huge pages raise a peak by megabytes whenever the allocator touches a new one, which would pass for a leak.
    serve = partial(rig.serve, MIMALLOC_ALLOW_THP="0")
    shard = serve("shard", "shard", "--allow", forge)
    agent = serve("agent", "agent", "--shards", shard.url, *model.flags)
    limits = "--max-calls", CAPACITY, "--cache-seconds", "0"
    gateway = serve("gateway", "gateway", "--shards", shard.url, "--agents", agent.url, *limits)
    client, numbers = gateway.client(), itertools.count()
    expected = [client.find(repository, advisory()) for repository in repositories]

    def send(number):
        request = asking_the_model(repositories[number % len(repositories)], number)
        # 32 KiB in a field that no server knows: ballast, which would pile up if refused calls were kept.
        request.MergeFromString(b"\xfa\x7f\x80\x80\x02" + bytes(32768))
        return client.stub.Find.future(request)

    def wave():
        """The model holds the admitted calls until the rest are refused, so the load is tenfold at any speed."""
        until(lambda: gateway.metric("patchsleuth_calls_active") == 0, "every place is free")
        model.budget = 0
        calls = [send(number) for number in itertools.islice(numbers, 10 * CAPACITY)]
        until(lambda: sum(call.done() for call in calls) >= 9 * CAPACITY, "the excess is refused, and not queued")
        model.budget = float("inf")
        assert Counter(call.code().name for call in calls) == {"OK": CAPACITY, "RESOURCE_EXHAUSTED": 9 * CAPACITY}

    def peaks_after(waves):
        for _ in range(waves):
            wave()
        return [server.memory_mib("VmHWM") for server in (gateway, shard, agent)]

    early, late = peaks_after(25), peaks_after(125)
    print(f"peak MiB of gateway, shard and agent: {early} early, {late} late")
    assert all(after < before + 24 for before, after in zip(early, late, strict=True))
    until(lambda: gateway.metric("patchsleuth_calls_active") == 0, "every place is free")
    assert [client.find(repository, advisory()) for repository in repositories] == expected


@pytest.mark.parametrize("ending", ["deadline", "cancellation"])
def test_the_end_of_a_call_reaches_the_model_and_lets_the_index_finish(rig, forge, repositories, model, peer, ending):
    host = peer(GitHost(forge))
    shard = rig.serve("shard", "shard", "--allow", forge, "--allow", host.host, PATCHSLEUTH_OFFLINE="0")
    agent = rig.serve("agent", "agent", "--shards", shard.url, *model.flags)
    # The client sets no deadline, so it is the servers that keep this one.
    limit = ["--deadline-seconds", "3"] if ending == "deadline" else []
    client = rig.serve("gateway", "gateway", "--shards", shard.url, "--agents", agent.url, *limit).client()
    url = f"http://{host.host}/project0.git"
    host.budget = model.budget = 0
    calls = [client.stub.Find.future(asking_the_model(repository)) for repository in (url, repositories[0])]
    until(lambda: host.held and model.held, "git and the agent are waiting")
    for call in calls:
        assert call.code().name == "DEADLINE_EXCEEDED" if limit else call.cancel()
    until(lambda: model.abandoned, "the agent has hung up")
    until(lambda: shard.metric("patchsleuth_calls_active") == 0, "the shard has no caller left")
    host.budget = model.budget = float("inf")
    listed = partial(client.call, "ListCache", gateway_pb2.ListCacheRequest())
    until(lambda: [one.commits for one in listed().repositories] == [30, 30], "the index is built, with no one asking")
    assert not host.abandoned


def test_only_two_updates_outlive_their_callers(rig, forge, repositories, peer):
    host = peer(GitHost(forge))
    client, host.budget = rig.serve("server", "--allow", host.host, PATCHSLEUTH_OFFLINE="0").client(), 0
    urls = [f"http://{host.host}/project{number}.git" for number in range(3)]
    calls = [client.call("Index", gateway_pb2.IndexRequest(repo=url)) for url in urls]
    until(lambda: host.held == 3, "git is waiting")
    assert all(call.cancel() for call in calls)
    until(lambda: (host.abandoned, host.held) == (1, 2), "one git has been stopped")
    host.budget = float("inf")
    assert all(client.find(url, advisory()).candidates for url in urls), "the clone that was cut off is no obstacle"


def test_identical_requests_in_flight_ask_the_model_once(rig, forge, repositories, model):
    server = rig.serve("server", "--allow", forge, *model.flags)
    stub, model.budget = server.client().stub, 0
    calls = [stub.Find.future(asking_the_model(repositories[0])) for _ in range(8)]
    until(lambda: server.metric("patchsleuth_cache_lookups_total") == 9, "all have searched, and one has gone on")
    model.budget = float("inf")
    assert all(call.result() == calls[0].result() for call in calls)
    assert len(model.paths) == 2, "one conversation of two turns"


def test_a_gateway_without_shards_says_so(rig, forge, repositories):
    shard = rig.serve("shard", "shard", "--allow", forge)
    gateway = rig.serve("gateway", "gateway", "--shards", shard.url)
    shard.kill()
    assert refusal(gateway.client().find, repositories[0], advisory()) == "UNAVAILABLE"


def test_the_least_recently_used_repository_is_evicted(rig):
    urls = [f"file://{make_repository(rig.folder / f'{name}.git', ballast=800_000)}" for name in "abc"]
    server = rig.serve("server", "--allow", rig.folder, "--disk-quota-mib", "2")
    findings = [server.client().find(url, advisory()) for url in urls[:2]]
    for stamp in (rig.folder / "server/repositories").glob("*/repository"):
        os.utime(stamp, (0, 1 if stamp.read_text() == urls[1] else 2))
    server.client().find(urls[2], advisory())
    server.said("evicted")
    assert stored(server) == [urls[0], urls[2]]
    assert server.client().find(urls[1], advisory()) == findings[1]
