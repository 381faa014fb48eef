"""Runs the command inside the test's process: for what must be patched, and for long tables."""

import json
from types import SimpleNamespace

import pytest

from reliq_cli import main
from reliq_cli.arguments import app
from reliq_cli.output import streams
from support.fork_server import building_once

_build = building_once(app.build)


@pytest.fixture
def inside(reliq, quick_stores, monkeypatch, capsysbinary):
    """Like `reliq`, and on the same store, but without the cost of starting Python."""
    monkeypatch.setenv("RELIQ_DB", reliq.location)
    monkeypatch.setattr(streams, "quiet", False)
    monkeypatch.setattr(app, "build", _build)
    monkeypatch.chdir(reliq.folder)

    def run(*args, status=0):
        code = main._exit_code([str(arg) for arg in args])
        out, err = (data.decode() for data in capsysbinary.readouterr())
        assert code == status, (args, code, err)
        return SimpleNamespace(out=out, err=err)

    run.json = lambda *args: json.loads(run(*args, "--json").out)
    return run
