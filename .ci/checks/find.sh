#!/bin/bash
# The cases in which `find` once gave a wrong answer.
set -euo pipefail

.ci/with-shared 'the cases of wrong finds' "$SHARED/cases/run" "$PATCHSLEUTH" "$SHARED/cases/find"
