"""The last release, installed from this repository's own history."""

import fcntl
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.command import Reliq

ROOT = Path(__file__).parents[2]
RELEASE = "54f8429"


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, prefix):
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    (site_packages,) = prefix.glob("lib/*/site-packages")
    # The dependencies are borrowed, to need no network. That leaves out the editable install.
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(prefix / "bin/python", "-m", "pip", "install", *options, source)


def is_in_history():
    return not subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT).returncode


def install_release(folder):
    """Returns the folder of its command."""
    (folder / "source").mkdir()
    run("git", "archive", "-o", folder / "source.tar", RELEASE, cwd=ROOT)
    run("tar", "-xf", folder / "source.tar", "-C", folder / "source")
    install(folder / "source", folder / "venv")
    where = run(folder / "venv/bin/python", "-c", "import reliq_store.backends as b; print(b)")
    assert str(folder) in where
    return folder / "venv/bin"


@pytest.fixture(scope="session")
def release_bin(tmp_path_factory):
    if not is_in_history():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"git has no commit {RELEASE} here")
    # One install serves every process of a run: their folders have one parent.
    own = tmp_path_factory.getbasetemp()
    link = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "release-bin"
    with open(link.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not link.exists():
            link.symlink_to(install_release(tmp_path_factory.mktemp("release")))
    return link.resolve()


@pytest.fixture
def old(release_bin, location, tmp_path):
    """The release's command, on the same store as `reliq_on_each`."""
    with Reliq(location, tmp_path, release_bin) as command:
        yield command
