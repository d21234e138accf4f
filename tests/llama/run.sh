#!/usr/bin/env bash
# Runs `find` or `repair` against a real llama.cpp server with SmolLM2, through a gateway on a socket. It shows that
# the two understand each other. The model is far too small for its answers to mean anything.
#
# Usage: [TOOLS=FOLDER] tests/llama/run.sh PATCHSLEUTH [find|repair]
# Needs git, python3, bubblewrap for a repair, and llama-server on PATH or micromamba to install it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
patchsleuth=$(realpath "$1")
command=${2:-find}
source "$here/setup.sh"

PATH=$PATH:$tools/llama/bin
command -v llama-server >/dev/null || micromamba create -y -q -p "$tools/llama" -c conda-forge 'llama.cpp=*=cpu*'

"$here/../example-repository.sh" "$work/repo"
llama=$(free_port)
# Requests start while the model may still be loading, which the retries must ride out.
llama-server --model "$weights" --host 127.0.0.1 --port "$llama" --threads "${THREADS:-1}" --parallel 1 \
  --ctx-size 3072 --temp 0 --jinja --chat-template-file "$here/tools.jinja" >"$work/llama.log" 2>&1 &
await_port "$llama"
gateway=$(free_port)
export PATCHSLEUTH_HOME=$work/home
PATCHSLEUTH_MODEL_KEY=unused "$patchsleuth" serve --listen "127.0.0.1:$gateway" --allow "$work" \
  --allow-commands --model-concurrency 1 \
  --model "$model" --model-url "http://127.0.0.1:$llama/v1" --model-context 3072 >"$work/gateway.log" 2>&1 &
await_port "$gateway"

seconds=${SECONDS_ALLOWED:-600}
options=(--agent-list 3 --agent-turns 3)
[ "$command" = find ] || options=(--at v1.0.0 --output "$work/fix.patch" --agent-turns 2 --agent-rounds 1)
SECONDS=0
"$patchsleuth" "$command" --server "http://127.0.0.1:$gateway" --repo "$work/repo" --format json \
  --description 'Path traversal in serve_file lets a client read files outside the root.' \
  --agent always --agent-tokens 30000 --agent-seconds "$seconds" "${options[@]}" >"$work/result.json"
echo "ended after $SECONDS of $seconds seconds"
[ "$SECONDS" -le $((seconds + 10)) ]
python3 - "$command" "$work/result.json" "$work/fix.patch" <<'PYTHON'
import json, os, sys

result = json.load(open(sys.argv[2]))
print(json.dumps(result, indent=2))
if sys.argv[1] == "find":
    usage = result["agent"]["usage"]
    assert result["agent"]["answer"] in ("picked", "none_of_these") and not usage["estimated"]
else:
    usage, rows = result["investigation"]["usage"], result["investigation"]["matrix"]
    assert result["code"] != "interrupted" or "budget" in result["reason"]
    if result["status"] == "verified":
        assert any(row["before"]["outcome"] == "reproduced" for row in rows)
        assert all(row["after"]["outcome"] == "passed" for row in rows)
    assert os.path.exists(sys.argv[3]) == (result["status"] != "failed")
assert 0 < usage["input_tokens"] + usage["output_tokens"] <= 30000
PYTHON
