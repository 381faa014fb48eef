"""The programs that some tests need."""

import os
import shutil

import pytest


def missing(reason):
    """Skips the test, or fails it where everything is meant to be installed."""
    (pytest.fail if os.environ.get("REQUIRE_TOOLS") == "1" else pytest.skip)(reason)


def need(program):
    """Returns its path."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    return path or missing(f"{program} is not installed")
