#!/bin/bash
# The cases in which a server or a stored index once failed.
set -euo pipefail

.ci/with-shared 'the cases of server faults' "$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/server"
