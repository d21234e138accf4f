"""What an OTLP collector, Prometheus and a log reader get."""

import pytest
from peers import Collector, HttpCollector, attributes, traces
from rig import until
from test_faults import asking_the_model

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def test_one_trace_runs_through_all_four_services(rig, forge, repositories, model, peer):
    collector = peer(Collector())
    otlp = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
    indexer = rig.serve("indexer", "indexer", "--allow", forge, **otlp)
    retriever = rig.serve("retriever", "retriever", "--allow", forge, "--home", rig.folder / "indexer", **otlp)
    shard = "--indexer", indexer.url, "--retriever", retriever.url
    agent = rig.serve("agent", "agent", *shard, *model.flags, **otlp)
    gateway = rig.serve("gateway", "gateway", *shard, "--agents", agent.url, "--tokens", rig.tokens(ann=["*"]), **otlp)
    client = gateway.client("secret-of-ann")
    client.stub.Find(
        asking_the_model(repositories[0]), metadata=[*client.metadata, ("traceparent", f"00-{TRACE}-{PARENT}-01")]
    )

    find = {"rpc_method": "patchsleuth.v1.GatewayService/Find", "rpc_response_status_code": "OK"}
    until(lambda: gateway.metric("rpc_server_call_duration_seconds_count", **find) == 1, "the call is counted")
    until(lambda: agent.metric("gen_ai_client_token_usage_sum", gen_ai_token_type="input") == 200, "tokens are counted")
    servers = {"gateway": gateway, "agent": agent, "indexer": indexer, "retriever": retriever}
    for server in servers.values():
        server.process.terminate()
        assert server.process.wait() == 0
        calls = [event for event in server.events() if "method" in event]
        assert calls and {(e["trace_id"], e["caller"], e["code"]) for e in calls} == {(TRACE, "ann", "OK")}

    services = {f"patchsleuth-{name}" for name in servers}
    assert {(service, span.trace_id.hex()) for service, span in collector.spans} == {(name, TRACE) for name in services}
    assert {service for service, name in collector.metrics if name == "rpc.server.call.duration"} == services
    names = {span.span_id.hex(): span.name.split("/")[-1] for _, span in collector.spans} | {PARENT: "the client"}
    edges = {(names[span.parent_span_id.hex()], names[span.span_id.hex()]) for _, span in collector.spans}
    assert edges >= {
        ("the client", "Find"),
        ("Find", "Update"),
        ("Find", "Search"),
        ("Find", "Select"),
        ("Select", "ReadCommit"),
        ("Select", "chat scripted"),
    }
    assert next(attributes(span) for _, span in collector.spans if span.name == "chat scripted") == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
        "server.address": "127.0.0.1",
    }


@pytest.mark.parametrize("disabled", ["false", "true"])
def test_the_standard_variables_choose_the_protocol_and_turn_export_off(rig, peer, disabled):
    collector = peer(HttpCollector())
    otlp = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{collector.host}", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
    server = rig.serve("server", **otlp, OTEL_SDK_DISABLED=disabled)
    server.client().database()
    server.process.terminate()
    assert server.process.wait() == 0
    assert sorted(collector.bodies) == ([] if disabled == "true" else ["/v1/metrics", "/v1/traces"])
    if collector.bodies:
        (group,) = traces.ExportTraceServiceRequest.FromString(collector.bodies["/v1/traces"]).resource_spans
        assert group.scope_spans[0].spans[0].name.endswith("/GetAdvisoryDatabase")
