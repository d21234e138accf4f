#!/bin/bash
# Runs the small cases in which vulnerable code must not be cleared.
set -euo pipefail
"$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/clear"
