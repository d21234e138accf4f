#!/bin/bash
# Runs the vector store's suite, and a history through the binary, against Qdrant. That is the server at
# PATCHSLEUTH_TEST_QDRANT_URL if it is set, and otherwise the local mode of Qdrant's Python client behind gRPC.
set -euo pipefail

if [ -z "${PATCHSLEUTH_TEST_QDRANT_URL:-}" ]; then
    venv=${TOOLS:-target/tools}/qdrant
    if [ ! -e "$venv/ready" ]; then
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --no-compile qdrant-client==1.21.0
        touch "$venv/ready"
    fi
    exec 3< <(exec "$venv/bin/python" crates/dense/tests/qdrant_local_mode.py)
    server=$!
    trap 'kill $server' EXIT
    read -r -t 120 -u 3 PATCHSLEUTH_TEST_QDRANT_URL
    export PATCHSLEUTH_TEST_QDRANT_URL
fi

log=$(cargo test --workspace --tests -- --ignored qdrant 2>&1) || { echo "$log"; exit 1; }
# A filter that matched nothing would pass.
grep '^test stores::qdrant::.* ok$' <<<"$log"
grep '^test dense::.*qdrant.* ok$' <<<"$log"
