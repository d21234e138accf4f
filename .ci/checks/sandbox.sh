#!/bin/bash
# The tests that need bubblewrap: each limit of the sandbox, and a repair that is verified in it.
set -euo pipefail

if ! command -v bwrap >/dev/null; then
    [ -x "$TOOLS/bubblewrap/bin/bwrap" ] ||
        micromamba create --quiet --yes --prefix "$TOOLS/bubblewrap" --channel conda-forge bubblewrap
    export PATH=$PATH:$TOOLS/bubblewrap/bin
fi
cargo test --workspace --quiet -- --ignored confined
