#!/bin/bash
# The real samples and the purl suite, the schemas of what `scan` writes, a look-up through a proxy and a private CA,
# and the inputs that were once read wrongly.
set -euo pipefail

python3 -m venv "$TOOLS/inputs"
"$TOOLS/inputs/bin/pip" install --quiet jsonschema==4.26.0
unittest=("$TOOLS/inputs/bin/python" -m unittest discover --start-directory tests/inputs --pattern)

"${unittest[@]}" test_network.py
.ci/with-shared 'scans of the real samples' "${unittest[@]}" test_samples.py
.ci/with-shared 'the cases of misread inputs' "$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/input"
.ci/with-shared 'parsing of the real samples and the purl suite' \
    cargo test --workspace --quiet --test formats -- --ignored samples:: purl_suite::
