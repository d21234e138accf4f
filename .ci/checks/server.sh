#!/bin/bash
# The cases in which a server or a stored index once failed.
set -euo pipefail

"$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/server"
