#!/usr/bin/env bash
# Runs `find` against a real Ollama whose window is far smaller than patchsleuth is told, with SmolLM2. It passes if
# there is a warning, and Ollama cut no prompt whose reply was used. The model's answer means nothing.
#
# Usage: [TOOLS=FOLDER] [WINDOW=TOKENS] tests/llama/ollama.sh PATCHSLEUTH
# Needs git, python3, and ollama on PATH or micromamba to install it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
patchsleuth=$(realpath "$1")
window=${WINDOW:-4096}
source "$here/setup.sh"

PATH=$PATH:$tools/ollama/bin
command -v ollama >/dev/null || micromamba create -y -q -p "$tools/ollama" -c conda-forge 'ollama=*=cpu*'
port=$(free_port)
export OLLAMA_HOST=127.0.0.1:$port OLLAMA_MODELS=$work/models OLLAMA_NO_CLOUD=1
HOME=$work OLLAMA_CONTEXT_LENGTH=$window OLLAMA_DEBUG=1 ollama serve >"$work/ollama.log" 2>&1 &
await_port "$port"
cat >"$work/Modelfile" <<MODELFILE
FROM $weights
PARAMETER temperature 0
PARAMETER num_thread ${THREADS:-1}
TEMPLATE """<|im_start|>system
{{ .System }}
{{ range .Tools }}{{ json . }}
{{ end }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
MODELFILE
HOME=$work ollama create small --file "$work/Modelfile" >"$work/create.log" 2>&1

"$here/../example-repository.sh" "$work/repo"
# So long that the opening, planned for the default window, cannot fit.
description="Path traversal in serve_file. $(seq -f 'See ticket %.0f.' 1000000000 1000000300 | xargs)"
PATCHSLEUTH_HOME=$work/home "$patchsleuth" find --repo "$work/repo" --description "$description" --format json \
  --model small --model-url "http://$OLLAMA_HOST/v1" --agent always --agent-turns 3 \
  --agent-seconds "${SECONDS_ALLOWED:-900}" --trace "$work/trace.json" >"$work/result.json"
python3 - "$work" "$window" <<'PYTHON'
import json, sys

work, window = sys.argv[1], int(sys.argv[2])
result, trace = json.load(open(f"{work}/result.json")), json.load(open(f"{work}/trace.json"))
used = [exchange["reply"]["usage"]["input_tokens"] for exchange in trace["exchanges"] if "reply" in exchange]
# Ollama logs a cut before the line that ends the request.
requests = open(f"{work}/ollama.log").read().split('"/v1/chat/completions"')[:-1]
cut = ["truncating input" in request or "shifting" in request for request in requests]
print(json.dumps({"warnings": result["warnings"], "answer": result["agent"]["answer"], "used": used, "cut": cut}))
assert "small_window" in [warning["code"] for warning in result["warnings"]] and trace["context"] <= window
assert cut[0], "the first prompt fitted, so this shows nothing: lower WINDOW"
assert "Path traversal in serve_file" in trace["opening"][1]["text"]
last = cut[len(cut) - len(trace["exchanges"]) :]
assert not any(was_cut and "reply" in exchange for was_cut, exchange in zip(last, trace["exchanges"]))
PYTHON
