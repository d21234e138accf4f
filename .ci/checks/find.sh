#!/bin/bash
# The cases in which `find` once gave a wrong answer.
set -euo pipefail

for case in "$SHARED"/cases/find/*.sh; do
    basename "$case"
    bash "$case" "$PATCHSLEUTH"
done
