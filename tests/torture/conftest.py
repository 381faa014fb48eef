import os
import sys

import pytest

from support.disk import small_disk
from torture.processes import missing_support
from torture.stores import Sqlite


@pytest.fixture(autouse=True)
def _on_linux():
    if reason := missing_support():
        required = sys.platform == "linux" and os.environ.get("CI") == "true"
        (pytest.fail if required else pytest.skip)(reason)


@pytest.fixture
def sqlite(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield Sqlite(disk)
