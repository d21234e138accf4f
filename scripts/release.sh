#!/bin/bash
# Builds the release archive and its checksum, and prints the archive's path. Needs cargo, git and GNU tar.
#
# Usage: scripts/release.sh [--binary PATCHSLEUTH] [--output FOLDER]
#   --binary  pack this binary, built for this machine, and compile nothing
#   --output  where the archive goes [default: dist]
set -euo pipefail
umask 022
export LC_ALL=C

refuse() {
    echo "error: $1" >&2
    exit 2
}

root=$(cd "$(dirname "$0")/.." && pwd)
binary='' output=$root/dist
while [ $# -gt 0 ]; do
    case $1 in
        --binary) binary=${2:-} ;;
        --output) output=${2:-} ;;
        *) refuse "usage: $0 [--binary PATCHSLEUTH] [--output FOLDER]" ;;
    esac
    [ -n "${2:-}" ] || refuse "$1 needs a value"
    shift 2
done

cargo_here() { cargo "$1" --manifest-path "$root/Cargo.toml" --locked --package patchsleuth "${@:2}"; }

if [ -z "$binary" ]; then
    target=${CARGO_TARGET_DIR:-$root/target}
    cargo_here build --profile dist --target-dir "$target"
    binary=$target/dist/patchsleuth
fi
[ -f "$binary" ] && [ -x "$binary" ] || refuse "$binary is not a program"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
tree=$stage/tree
install -D "$binary" "$tree/bin/patchsleuth"
# The builder's own settings must not show up as defaults in the manual.
patchsleuth() { env -i "$tree/bin/patchsleuth" "$@"; }
name=$(patchsleuth --version | tr ' ' -)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')

patchsleuth manual "$tree/share/man/man1"
for place in bash:bash-completion/completions/patchsleuth zsh:zsh/site-functions/_patchsleuth \
    fish:fish/vendor_completions.d/patchsleuth.fish; do
    file=$tree/share/${place#*:}
    mkdir -p "$(dirname "$file")"
    patchsleuth completions "${place%%:*}" >"$file"
done

docs=$tree/share/doc/patchsleuth
mkdir -p "$docs"
git -C "$root" ls-files -z LICENSE ':(glob)*.md' docs proto clients tests/example-repository.sh |
    tar -C "$root" --null --files-from - -c | tar -C "$docs" -x

# The binary holds its dependencies, whose licences ask that their notices go with it.
shopt -s nullglob nocaseglob
cargo_here tree --edges normal --prefix none --format '{p}|{l}' | grep -v '^patchsleuth' | sed 's/ (\*)$//' | sort -u |
    while IFS='|' read -r package licence; do
        read -r crate version _ <<<"$package"
        printf '\n======== %s %s: %s\n\n' "$crate" "$version" "$licence"
        for notice in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate-${version#v}"/{licen[cs]e,copying,notice}*; do
            if [ -f "$notice" ]; then cat "$notice"; fi
        done
    done >"$docs/THIRD-PARTY-NOTICES"

# Fixed times, owners and order make the same binary and commit give the same archive.
mkdir -p "$output"
mv "$tree" "$stage/$name"
tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+rw,go=rX \
    --mtime="@${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct)}" -c "$name" | gzip -n >"$stage/archive"
mv "$stage/archive" "$output/$name.tar.gz"
(cd "$output" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$output/$name.tar.gz"
