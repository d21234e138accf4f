#!/bin/bash
# Runs the small cases in which vulnerable code must not be cleared.
set -euo pipefail
.ci/with-shared 'the cases of wrong clearances' "$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/clear"
