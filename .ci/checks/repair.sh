#!/bin/bash
# Runs the small cases in which a repair must not be called verified.
set -euo pipefail
"$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/repair"
