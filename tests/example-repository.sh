#!/usr/bin/env bash
# Makes a repository of four commits in a new folder. The third fixes a path traversal, and v1.0.1 releases it.
# With no argument it makes target/example afresh, and prints that path.
set -euo pipefail
if [ $# = 0 ]; then
  set -- target/example
  rm -rf "$1"
  echo "$1"
fi
git init -q -b main "$1"
cd "$1"
commit() {
  git add -A
  GIT_AUTHOR_DATE="$1T12:00:00Z" GIT_COMMITTER_DATE="$1T12:00:00Z" \
    git -c user.name=Example -c user.email=example@example.invalid -c commit.gpgsign=false commit -q -m "$2"
}
cat >static.py <<'PYTHON'
def serve_file(root, name):
    path = root / name
    return path.read_bytes()
PYTHON
commit 2024-01-10 'Serve static files'
git tag v1.0.0
echo 'A file server.' >README.md
commit 2024-02-01 'Add a README'
cat >static.py <<'PYTHON'
def serve_file(root, name):
    path = (root / name).resolve()
    if not path.is_relative_to(root):
        raise PermissionError(name)
    return path.read_bytes()
PYTHON
commit 2024-03-05 'Keep served paths inside the root'
echo 'PORT = 8080' >settings.py
commit 2024-03-06 'Make the port a setting'
git tag v1.0.1
