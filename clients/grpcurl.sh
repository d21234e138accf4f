#!/bin/bash
# The API through grpcurl, which learns it by reflection: grpcurl.sh HOST:PORT REPOSITORY DESCRIPTION
# It reads PATCHSLEUTH_TOKEN, and speaks TLS if PATCHSLEUTH_SERVER_CA is set. It needs jq.
set -euo pipefail
server=$1 repository=$2 description=$3

options=(-plaintext)
[ -z "${PATCHSLEUTH_SERVER_CA:-}" ] || options=(-cacert "$PATCHSLEUTH_SERVER_CA")
# grpcurl expands the variable itself, which keeps the token out of `ps`.
[ -z "${PATCHSLEUTH_TOKEN:-}" ] || options+=(-expand-headers -H 'authorization: Bearer ${PATCHSLEUTH_TOKEN}')
call() { grpcurl "${options[@]}" -d @ "$server" "patchsleuth.v1.GatewayService/$1"; }

grpcurl "${options[@]}" "$server" list
grpcurl "${options[@]}" "$server" grpc.health.v1.Health/Check

jq -n --arg repository "$repository" --arg text "$description" \
    '{repo: $repository, input: {text: $text}, top: 1}' | call Find

# A bulk job on a list of ids: start it, then follow it to its end. Fields of type bytes are base64 in JSON.
jq -n '{content: ("CVE-2020-11022\nCVE-2021-44228\n" | @base64)}' | call CreateScan | jq '{id: .scan.id}' | call WatchScan
