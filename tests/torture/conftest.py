import os
import sys

import pytest

from support.disk import small_disk
from torture import shim
from torture.processes import missing_support
from torture.stores import Sqlite


@pytest.fixture(autouse=True, scope="session")
def torture_support():
    if reason := missing_support():
        required = sys.platform == "linux" and os.environ.get("CI") == "true"
        (pytest.fail if required else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shim_library(tmp_path_factory):
    return shim.build(tmp_path_factory.mktemp("shim"))


@pytest.fixture
def sqlite(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield Sqlite(disk)
