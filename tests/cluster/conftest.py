import subprocess
from contextlib import ExitStack, closing

import pytest
from peers import Model, make_repository
from rig import ROOT, Rig
from shelf import Shelf


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.stop()


@pytest.fixture
def peer():
    """Takes a server of this process, and closes it after the test."""
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(closing(server))


@pytest.fixture
def shelf(rig):
    return Shelf(rig.folder)


@pytest.fixture
def model(peer):
    return peer(Model())


@pytest.fixture(scope="session")
def forge(tmp_path_factory):
    return tmp_path_factory.mktemp("forge")


@pytest.fixture(scope="session")
def repositories(forge):
    return [make_repository(forge / f"project{number}.git") for number in range(16)]


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets") / "made"
    subprocess.run([ROOT / "k8s/make-secrets.sh", folder], check=True)
    return folder
