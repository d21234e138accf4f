#!/bin/bash
# Packs the built binary, installs the archive as docs/install.md says, and uses it outside the checkout.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

archive=$(scripts/release.sh --binary "$PATCHSLEUTH" --output "$work/dist")
(cd "$work/dist" && sha256sum --check --quiet ./*.sha256)
tests/example-repository.sh "$work/repo"

cd "$work"
prefix=$work/home/.local
mkdir -p "$prefix"
tar -xzf "$archive" -C "$prefix" --strip-components 1
as_user() { env -i HOME="$work/home" PATH="$prefix/bin:/usr/bin:/bin" PATCHSLEUTH_OFFLINE=1 "$@"; }

as_user patchsleuth find --repo repo --fixed-in 1.0.1 --format json \
    --description 'Path traversal in serve_file lets a client read files outside the root.' >finding.json
python3 - "$(git -C repo rev-parse HEAD~)" <<'PYTHON'
import json, sys

best = json.load(open("finding.json"))["candidates"][0]
assert (best["commit"], best["first_releases"]) == (sys.argv[1], ["v1.0.1"]), best
PYTHON

cat >advisory.yaml <<'YAML'
id: EXAMPLE-2024-1
details: Path traversal in serve_file before 1.0.1 lets a client read files outside the root.
affected: [{ranges: [{type: GIT, repo: "https://git.example/acme/shelf", events: [{introduced: "0"}]}]}]
YAML
git -C repo remote add origin https://git.example/acme/shelf
mkdir -p product/third_party
git -C repo archive --prefix=shelf/ v1.0.0 | tar -x -C product/third_party
as_user patchsleuth db import advisory.yaml >/dev/null
as_user patchsleuth scan product --upstream repo --format json >scan.json
python3 - <<'PYTHON'
import json

rows = [(row["path"], row["advisory"], row["status"]) for row in json.load(open("scan.json"))["rows"]]
assert rows == [("third_party/shelf", "EXAMPLE-2024-1", "affected")], rows
PYTHON

completed=$(as_user bash -c '
    source "$1"
    COMP_WORDS=(patchsleuth find --fixed) COMP_CWORD=2
    _patchsleuth patchsleuth --fixed find
    echo "${COMPREPLY[*]}"' bash "$prefix/share/bash-completion/completions/patchsleuth")
[ "$completed" = --fixed-in ]
grep -q fixed-in "$prefix/share/zsh/site-functions/_patchsleuth"
grep -q fixed-in "$prefix/share/fish/vendor_completions.d/patchsleuth.fish"
grep -qF 'patchsleuth\-find(1)' "$prefix/share/man/man1/patchsleuth.1"
grep -qF 'fixed\-in' "$prefix/share/man/man1/patchsleuth-find.1"
grep -q 'Apache License' "$prefix/share/doc/patchsleuth/LICENSE"
grep -q 'Permission is hereby granted' "$prefix/share/doc/patchsleuth/THIRD-PARTY-NOTICES"
echo "$(basename "$archive") runs"
