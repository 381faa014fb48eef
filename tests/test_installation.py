"""The package works when it is installed away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reliq_cli import __version__
from support.command import Reliq
from support.console import Console

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
JOB = """
reliq queue set mail --handler 'cat > sent' --retries 0
reliq enqueue mail hello
reliq worker --until-empty
"""


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, prefix):
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    (site_packages,) = prefix.glob("lib/*/site-packages")
    # The dependencies are borrowed, to need no network. That leaves out the editable install.
    (site_packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(prefix / "bin/python", "-m", "pip", "install", *options, source)


def from_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return str(next(folder.glob("*.whl")))


def from_git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+file://{ROOT}"


@pytest.mark.parametrize("source", [from_wheel, from_git_url])
def test_an_installed_copy_runs_a_job_and_has_its_manual(source, tmp_path):
    prefix = tmp_path / "venv"
    install(source(tmp_path / "dist"), prefix)
    env = {"HOME": str(tmp_path), "PATH": f"{prefix}/bin:{os.defpath}"}

    run("sh", "-ec", JOB, cwd=tmp_path, env=env)

    assert (tmp_path / "sent").read_text() == "hello"
    assert (tmp_path / ".local/state/reliq/reliq.db").exists()
    where = "import reliq_cli, reliq_store; print(reliq_cli.__file__, reliq_store.__file__)"
    assert all(path.startswith(str(prefix)) for path in run("python", "-c", where, env=env).split())
    assert run("reliq", "--version", env=env) == f"reliq {__version__}\n"
    assert (prefix / "share/man/man1/reliq.1").exists()
    if shutil.which("mandb"):
        assert "EXIT STATUS" in run("man", "reliq", env=env)
    if source is from_wheel:
        check_the_console(
            Reliq(str(tmp_path / ".local/state/reliq/reliq.db"), tmp_path, prefix / "bin")
        )


def check_the_console(reliq):
    source = ROOT / "cli/reliq_cli/console"
    (installed,) = reliq.bin.parent.glob("lib/*/site-packages/reliq_cli/console")
    assert all((installed / path.relative_to(source)).exists() for path in source.rglob("*.html"))
    with reliq:
        console = Console(reliq)
        assets = set(re.findall(r'"/(static/.+?)"', console.page("/messages/1")))
        assert assets == {f"static/{path.name}" for path in (source / "static").iterdir()}
        assert all(console.page(f"/{name}") == (source / name).read_text() for name in assets)
