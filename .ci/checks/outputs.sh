#!/usr/bin/env bash
# Each JSON format passes its schema, and grype and trivy act on the VEX.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
[ -d "$TOOLS/schemas/jsonschema" ] || python3 -m pip install --quiet --no-compile --target "$TOOLS/schemas" \
  'jsonschema==4.25.1' rfc3339-validator rfc3986-validator rfc3987
[ -x "$TOOLS/scanners/bin/trivy" ] ||
  micromamba create --quiet --yes --prefix "$TOOLS/scanners" --channel conda-forge grype=0.110 trivy=0.70
tests/example-repository.sh "$work/repo"
export PATCHSLEUTH_HOME=$work/home PATCHSLEUTH_OFFLINE=1
PYTHONPATH=$TOOLS/schemas .ci/with-shared 'validation against the published schemas' \
  python3 tests/outputs/schemas.py "$PATCHSLEUTH" "$work/repo" "$SHARED/formats"
python3 tests/outputs/scanners.py "$PATCHSLEUTH" "$work" "$TOOLS/scanners/bin"
