#!/bin/bash
# Runs the small cases in which a repair must not be called verified.
set -euo pipefail
.ci/with-shared 'the cases of wrongly verified repairs' "$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/repair"
