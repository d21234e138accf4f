# Sourced by the scripts beside it: a scratch folder, SmolLM2's weights as GGUF, and ports.
tools=${TOOLS:-${TMPDIR:-/tmp}/patchsleuth-llama}
model=${MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}
weights=$tools/${model##*/}.gguf
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT

if [ ! -f "$weights" ]; then
  python3 -m venv "$tools/py"
  "$tools/py/bin/pip" -q install gguf huggingface_hub numpy
  "$tools/py/bin/python" "$here/convert.py" "$model" "$work/model.gguf"
  mv "$work/model.gguf" "$weights"
fi

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
await_port() {
  for _ in $(seq 120); do (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null && return; sleep 0.5; done
  cat "$work"/*.log >&2
  return 1
}
