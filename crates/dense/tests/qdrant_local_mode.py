#!/usr/bin/env python3
"""Serves the local mode of Qdrant's own Python client over Qdrant's gRPC API, for tests where no server is installed.

Filtering, paging and scoring are Qdrant's code. Payload indexes, durability and authentication are not exercised.
Prints its URL, then serves on loopback until it is killed.
"""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from qdrant_client import QdrantClient
from qdrant_client import grpc as wire
from qdrant_client.conversions.conversion import GrpcToRest, RestToGrpc

client = QdrantClient(":memory:")


def exists(request: Any) -> Any:
    found = client.collection_exists(request.collection_name)
    return wire.CollectionExistsResponse(result=wire.CollectionExists(exists=found))


def create(request: Any) -> Any:
    client.create_collection(request.collection_name, GrpcToRest.convert_vectors_config(request.vectors_config))
    return wire.CollectionOperationResponse(result=True)


def list_collections(_: Any) -> Any:
    names = [wire.CollectionDescription(name=found.name) for found in client.get_collections().collections]
    return wire.ListCollectionsResponse(collections=names)


def done(result: Any) -> Any:
    return wire.PointsOperationResponse(result=RestToGrpc.convert_update_result(result))


def create_index(request: Any) -> Any:
    schema = GrpcToRest.convert_payload_schema_params(request.field_index_params)
    return done(client.create_payload_index(request.collection_name, request.field_name, schema))


def upsert(request: Any) -> Any:
    return done(client.upsert(request.collection_name, [GrpcToRest.convert_point_struct(p) for p in request.points]))


def delete(request: Any) -> Any:
    return done(client.delete(request.collection_name, GrpcToRest.convert_points_selector(request.points)))


def scroll(request: Any) -> Any:
    points, following = client.scroll(
        request.collection_name,
        GrpcToRest.convert_filter(request.filter),
        limit=request.limit,
        offset=GrpcToRest.convert_point_id(request.offset) if request.HasField("offset") else None,
        with_payload=GrpcToRest.convert_with_payload_selector(request.with_payload),
    )
    offset = None if following is None else RestToGrpc.convert_extended_point_id(following)
    return wire.ScrollResponse(result=[RestToGrpc.convert_record(point) for point in points], next_page_offset=offset)


def count(request: Any) -> Any:
    counted = client.count(request.collection_name, GrpcToRest.convert_filter(request.filter), exact=request.exact)
    return wire.CountResponse(result=wire.CountResult(count=counted.count))


def query(request: Any) -> Any:
    found = client.query_points(
        request.collection_name,
        GrpcToRest.convert_query(request.query),
        query_filter=GrpcToRest.convert_filter(request.filter),
        search_params=GrpcToRest.convert_search_params(request.params),
        limit=request.limit,
        with_payload=GrpcToRest.convert_with_payload_selector(request.with_payload),
    )
    return wire.QueryResponse(result=[RestToGrpc.convert_scored_point(point) for point in found.points])


def handler(answer: Callable[[Any], Any], request_type: Any) -> Any:
    def handle(request: Any, context: Any) -> Any:
        try:
            return answer(request)
        except ValueError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))

    return grpc.unary_unary_rpc_method_handler(handle, request_type.FromString, lambda reply: reply.SerializeToString())


def main() -> None:
    warnings.simplefilter("ignore")
    services = {
        "qdrant.Collections": {
            "CollectionExists": handler(exists, wire.CollectionExistsRequest),
            "Create": handler(create, wire.CreateCollection),
            "List": handler(list_collections, wire.ListCollectionsRequest),
        },
        "qdrant.Points": {
            "CreateFieldIndex": handler(create_index, wire.CreateFieldIndexCollection),
            "Upsert": handler(upsert, wire.UpsertPoints),
            "Delete": handler(delete, wire.DeletePoints),
            "Scroll": handler(scroll, wire.ScrollPoints),
            "Count": handler(count, wire.CountPoints),
            "Query": handler(query, wire.QueryPoints),
        },
    }
    # One worker, since the local mode is not thread-safe.
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(*s) for s in services.items()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"http://127.0.0.1:{port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()
