"""Gives the tests the same surroundings, however pytest was started.

Every process that a test starts would inherit the caller's variables, umask, terminal and signals.
"""

import fcntl
import os
import signal
import termios
import time
from contextlib import suppress

import pytest

# By prefix: those that say where programs are, and the suite's own switches.
_KEPT = (
    *("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "PYTHONPATH", "PLAYWRIGHT_"),
    *("PYTEST_", "COVERAGE_", "REQUIRE_", "PG_CONFIG", "PGBOUNCER", "COLD_STARTS"),
)
_FIXED = {"LANG": "C.UTF-8", "TZ": "UTC", "TERM": "xterm"}
_FIXED["SETUPTOOLS_USE_DISTUTILS"] = "stdlib"  # Or its .pth file slows every start of Python.


@pytest.hookimpl(trylast=True)
def pytest_configure():
    """After pytest has read its own variables, and before xdist starts its processes."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    os.environ.clear()
    os.environ.update(kept | _FIXED)
    time.tzset()
    os.umask(0o022)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


@pytest.fixture(scope="session", autouse=True)
def _detached():
    """Only where tests run, as xdist's processes must still inherit what `nohup` ignores."""
    if os.getsid(0) != os.getpid():
        with suppress(OSError), open("/dev/tty", "rb") as terminal:
            fcntl.ioctl(terminal, termios.TIOCNOTTY)
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
            os.setpgid(0, 0)  # The hangup goes to the whole job, so to the tests' processes too.
    # A signal that is ignored stays so in a child. One that is caught gets its default back.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def _away_from_real_stores(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
