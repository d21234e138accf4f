#!/bin/bash
# The services as real processes, with a real Redis and kube-apiserver: faults, guards, load, telemetry, k8s/ and the
# example clients. Arguments go to pytest.
set -euo pipefail

programs=$TOOLS/cluster-programs python=$TOOLS/cluster-python
[ -x "$programs/bin/kube-apiserver" ] || micromamba create --quiet --yes --prefix "$programs" --channel conda-forge \
    redis-server etcd kubernetes-server kubernetes-client docker-compose grpcurl jq
[ -x "$python/bin/pytest" ] || {
    python3 -m venv "$python"
    "$python/bin/pip" install --quiet --requirement tests/cluster/requirements.txt
}
[ -x "$TOOLS/bubblewrap/bin/bwrap" ] || micromamba create --quiet --yes --prefix "$TOOLS/bubblewrap" --channel conda-forge bubblewrap
export PATH=$python/bin:$programs/bin:$TOOLS/bubblewrap/bin:$PATH

client=$(mktemp -d)
trap 'rm -rf "$client"' EXIT
pip install --quiet --requirement clients/python/requirements.txt
pip install --quiet --no-deps --target "$client" ./clients/python
PYTHONPATH=$client pytest -p no:cacheprovider --quiet tests/cluster "$@"
