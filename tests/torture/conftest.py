import os
import sys

import pytest

from support.disk import small_disk
from torture.stores import Sqlite


@pytest.fixture(autouse=True)
def _on_linux():
    if sys.platform != "linux":
        pytest.skip("the harness finds its processes through Linux's /proc")
    if not hasattr(os, "pidfd_open"):
        reason = "the harness needs os.pidfd_open, which this build of Python lacks"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture
def sqlite(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield Sqlite(disk)
