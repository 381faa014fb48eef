import pytest

from support.tools import missing
from torture import shim, upgrade
from torture.processes import missing_support


@pytest.fixture(autouse=True, scope="session")
def torture_support():
    if reason := missing_support():
        missing(reason)


@pytest.fixture(scope="session")
def shim_library(tmp_path_factory):
    return shim.build(tmp_path_factory.mktemp("shim"))


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    command = upgrade.unpack(tmp_path_factory.mktemp("release"))
    return command or missing(f"the git history does not go back to {upgrade.RELEASE}")
