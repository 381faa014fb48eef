import sys

import pytest

from support.disk import small_disk
from torture.stores import Sqlite


@pytest.fixture(autouse=True)
def _on_linux():
    if sys.platform != "linux":
        pytest.skip("the harness finds its processes through Linux's /proc")


@pytest.fixture
def sqlite(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield Sqlite(disk)
