#!/bin/bash
# The manual's offline examples print what they show, and its commands, flags and links exist.
# With DOCS_ONLINE=1 the tutorial runs too, which needs GitHub and bubblewrap.
set -euo pipefail

python3 -m unittest discover --start-directory tests/docs
