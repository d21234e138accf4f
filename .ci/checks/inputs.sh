#!/bin/bash
# The real samples and the purl suite, the schemas of what `scan` writes, a look-up through a proxy and a private CA,
# and the inputs that were once read wrongly.
set -euo pipefail

cargo test --workspace --release --quiet --test formats -- --ignored samples:: purl_suite::
python3 -m venv "$TOOLS/inputs"
"$TOOLS/inputs/bin/pip" install --quiet jsonschema==4.26.0
"$TOOLS/inputs/bin/python" -m unittest discover --start-directory tests/inputs
[ -x "$TOOLS/jq/bin/jq" ] || micromamba create --quiet --yes --prefix "$TOOLS/jq" --channel conda-forge jq
PATH=$TOOLS/jq/bin:$PATH "$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/input"
