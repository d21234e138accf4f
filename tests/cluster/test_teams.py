"""What gateways share through Redis, and teams do not: decisions, the advisory database, and the review loop."""

import json
import os
import pty
import select
import signal
import subprocess

import grpc
import pytest
from patchsleuth.v1 import finding_pb2, gateway_pb2, scan_pb2
from peers import Address
from rig import BINARY, PATIENCE, until, why
from shelf import ALIAS, ID, OLD, VAGUE, record

EVERYTHING = {"repositories": ["*"]}


@pytest.fixture
def gateways(rig, shelf):
    """Ann and Amy are one team, and Bob is another. Only Ann may import."""
    team = EVERYTHING | {"team": "web"}
    tokens = rig.tokens(ann=team | {"rights": ["import-advisories"]}, amy=team, bob=EVERYTHING)

    def start(name, *flags):
        return rig.serve(name, "--allow", rig.folder, "--tokens", tokens, *flags, **shelf.environment)

    return start


def statuses(client, shelf):
    return {
        row.purl: scan_pb2.Outcome.Name(row.status) for row in client.rows(client.start_scan(shelf.sbom.read_bytes()))
    }


def eventually(call):
    def attempt():
        try:
            return call()
        except grpc.RpcError as error:
            assert error.code().name == "UNAVAILABLE", error

    return until(attempt, "the gateway has found the new primary")


@pytest.mark.parametrize("store", ["folder", "redis"])
def test_decisions_survive_kills_and_stay_in_their_team(rig, shelf, gateways, store):
    redis = rig.redis() if store == "redis" else None
    flags = ["--redis-url", redis.url] if redis else []
    first = gateways("first", *flags)
    ann = first.client("secret-of-ann")
    ann.import_advisories([shelf.file], covers=["PyPI"])
    made = [
        ann.decide(None, ID, "not_fix", commit=shelf.fix, reason="it only moves code"),
        ann.decide(None, ALIAS, "not_affected", product=OLD, reason="nothing is served"),
    ]
    assert (made[0].made.author, made[0].made.token) == ("ann", "ann") and made[0].made.time
    first.kill()
    if redis:
        redis.kill()
        redis.start()
    second = gateways("second" if redis else "first", *flags)
    amy, bob = second.client("secret-of-amy"), second.client("secret-of-bob")

    assert list(amy.decisions()) == made and not list(bob.decisions(with_withdrawn=True))
    assert why(bob.withdraw, made[0].id) == "NOT_FOUND"
    assert shelf.fix not in [candidate.commit for candidate in amy.find(None, ID).candidates]
    assert bob.find(None, ID).candidates[0].commit == shelf.fix
    assert (statuses(bob, shelf)[OLD], statuses(amy, shelf)[OLD]) == ("OUTCOME_AFFECTED", "OUTCOME_DECIDED")
    assert all(row.commit != shelf.fix for row in amy.rows(amy.start_scan(ID.encode()))), "nor is Bob's finding reused"
    assert b"nothing is served" in amy.export(amy.start_scan(shelf.sbom.read_bytes()), "openvex")[0]

    assert bob.import_decisions(amy.decisions()) == 2
    for decision in made:
        amy.withdraw(decision.id, reason="a mistake")
    assert statuses(amy, shelf)[OLD] == "OUTCOME_AFFECTED" and amy.find(None, ID).candidates[0].commit == shelf.fix
    assert [one.made.token for one in bob.decisions()] == ["bob", "bob"]


@pytest.mark.parametrize("fate", ["demoted", "silent", "killed"])
def test_decisions_and_jobs_survive_a_failover(rig, shelf, gateways, peer, fate):
    old = rig.redis("--repl-diskless-sync-delay", "0")
    new = rig.redis("--replicaof", "127.0.0.1", old.port, name="replica")
    until(lambda: new.ask("ROLE")[3] == "connected", "the replica has caught up")
    address = peer(Address(old.port))
    ann = gateways("gateway", "--redis-url", f"redis://{address.host}").client("secret-of-ann")
    ann.import_advisories([shelf.file], covers=["PyPI"])
    assert statuses(ann, shelf)[OLD] == "OUTCOME_AFFECTED"
    before = ann.decide(None, ID, "not_affected", product=OLD, reason="nothing is served")

    if fate != "demoted":
        old.process.send_signal(signal.SIGSTOP if fate == "silent" else signal.SIGKILL)
    new.ask("REPLICAOF", "NO", "ONE")
    address.port = new.port
    if fate == "demoted":
        old.ask("REPLICAOF", "127.0.0.1", new.port)

    after = eventually(lambda: ann.decide(None, ID, "fix", commit=shelf.fix))
    assert list(ann.decisions()) == [before, after]
    assert eventually(lambda: statuses(ann, shelf))[OLD] == "OUTCOME_DECIDED"


def test_without_redis_a_find_keeps_the_last_decisions_and_says_so(rig, shelf, gateways):
    redis = rig.redis()
    ann = gateways("gateway", "--redis-url", redis.url).client("secret-of-ann")
    ann.import_advisories([shelf.file])
    ann.decide(None, ID, "not_fix", commit=shelf.fix)
    ann.find(None, ID)
    redis.kill()
    finding = ann.find(None, ID)
    assert {"decisions_unavailable", "rejected_by_team"} <= {warning.code for warning in finding.warnings}
    assert finding.verdict != finding_pb2.VERDICT_FOUND


def test_every_gateway_sees_one_database_and_changing_it_is_a_right(rig, shelf, gateways):
    flags = "--redis-url", rig.redis().url
    first, second = (gateways(name, *flags) for name in "ab")
    bob = second.client("secret-of-bob")
    assert why(bob.import_advisories, [shelf.file]) == "TOKEN_LACKS_RIGHT"
    assert (
        why(bob.call, "RemoveCache", gateway_pb2.RemoveCacheRequest(repo=str(shelf.repository))) == "TOKEN_LACKS_RIGHT"
    )
    assert why(first.client("secret-of-ann").import_advisories, paths=[bytes(shelf.file)]) == "PERMISSION_DENIED"

    first.client("secret-of-ann").import_advisories([shelf.file], covers=["PyPI"])
    assert bob.advisory(ALIAS).advisory.details == shelf.record["details"]
    shelf.file.write_text(json.dumps(record(VAGUE, "Another flaw")))
    (shelf.advisories / "broken.json").write_text("{")
    remote = "--server", second.url, "--format", "json"
    done = rig.run("db", "import", "advisories", *remote, PATCHSLEUTH_TOKEN="secret-of-ann")
    assert [line.split(":")[0] for line in json.loads(done.stdout)["skipped"]] == ["advisories/broken.json"]
    databases = [server.client("secret-of-bob").database() for server in (first, second, gateways("new", *flags))]
    assert databases[0] == databases[1] == databases[2] and databases[0].records == 2


def test_one_token_cannot_fill_a_gateway(rig, forge, repositories, model):
    tokens = rig.tokens(ann=["*"], bob=["*"])
    server = rig.serve("server", "--allow", forge, "--tokens", tokens, "--max-calls", "4", *model.flags)
    ann, bob, model.budget = server.client("secret-of-ann"), server.client("secret-of-bob"), 0
    ask = [
        gateway_pb2.FindRequest(repo=one, input={"text": "A flaw"}, agent={"mode": "AGENT_MODE_ALWAYS"})
        for one in repositories
    ]
    calls = [ann.stub.Find.future(request, metadata=ann.metadata) for request in ask[:6]]
    until(lambda: model.held == 2 and sum(call.done() for call in calls) == 4, "Ann has her half")
    assert why(ann.database) == "SERVER_BUSY"
    assert bob.find(repositories[0], "A flaw", agent={"mode": "AGENT_MODE_NEVER"}).candidates


def test_a_review_in_a_terminal_records_each_key(rig, shelf):
    # The advisories call a release fixed that lacks the commit which they link, so each is doubted.
    for number in range(2, 5):
        doubted = record(f"PYSEC-2031-{number}", "\x1b]0;owned\x07 Path traversal in serve_file")
        doubted["references"].append({"type": "FIX", "url": f"https://git.invalid/team/shelf/commit/{shelf.fix}"})
        doubted["affected"][0]["ranges"][0]["events"][1]["fixed"] = "1.0.0"
        (shelf.advisories / f"{number}.json").write_text(json.dumps(doubted))
    assert "needs a terminal" in rig.run("scan", "advisories", "--review").stderr

    def review(keys):
        ours, theirs = pty.openpty()
        environment = rig.environment("user", **shelf.environment, TERM="xterm", USER="ann")
        command = [BINARY, "scan", shelf.advisories, "--review"]
        process, screen = subprocess.Popen(command, env=environment, stdin=theirs, stdout=theirs, stderr=theirs), b""
        for number, (words, key) in enumerate([*((b"[q] quit", key) for key in keys), (b"Decided:", "")], 1):
            while screen.count(words) < (number if key else 1):
                assert select.select([ours], [], [], PATIENCE)[0], screen
                screen += os.read(ours, 65536)
            os.write(ours, key.encode())
        assert process.wait() == 0 and b"\x1b]0;" not in screen
        return screen.decode()

    screen = review("ars")
    assert "3 of 3" in screen and "+        raise PermissionError(name)" in screen
    decided = json.loads(rig.run("decisions", "list", "--format", "json").stdout)
    assert [(one["advisory"][-1], one["kind"], one["made"]["author"]) for one in decided] == [
        ("2", "fix", "ann"),
        ("3", "not_fix", "ann"),
    ]
    assert "PYSEC-2031-2:" not in review("q")
