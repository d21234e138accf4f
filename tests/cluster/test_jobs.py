"""How many jobs there may be, how long they stay, and what becomes of them when their token goes."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
from patchsleuth.v1 import scan_pb2
from rig import refusal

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
