"""The example clients, run as a user runs them."""

import os
import subprocess
import sys

import pytest
from peers import description
from rig import ROOT
from test_guards import serving


@pytest.mark.parametrize("example", ["python", "grpcurl"])
def test_an_example_finds_the_fix(rig, forge, repositories, secrets, example):
    tokens = "--tokens", secrets / "tokens/tokens.toml"
    server = rig.serve("server", "--allow", forge, *tokens, *serving(secrets / "public-tls"))
    command = {
        "python": [sys.executable, ROOT / "clients/python/patchsleuth_client.py", server.url],
        "grpcurl": [ROOT / "clients/grpcurl.sh", server.url.removeprefix("https://")],
    }[example]
    access = {"PATCHSLEUTH_TOKEN": (secrets / "client/token").read_text(), "PATCHSLEUTH_SERVER_CA": f"{secrets}/ca.crt"}
    output = subprocess.check_output([*command, repositories[0], description(20)], env=os.environ | access, text=True)
    # The last change to the function, which cannot appear as the origin of another.
    fix = ["git", "-C", repositories[0], "log", "--format=%H", "--grep", "depth of a header"]
    assert subprocess.check_output(fix, text=True).strip() in output
    assert example == "python" or "SCAN_STATE_SUCCEEDED" in output
