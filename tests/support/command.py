"""Runs the installed command as a real process."""

import atexit
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from reliq_store import Store
from support.forks import Forks
from support.stores import open_store

BIN = Path(sys.executable).parent
_FORKS = Forks(BIN / "reliq")
atexit.register(_FORKS.close)


def wait_until(condition, timeout=60):
    """Returns the condition's first true value."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < timeout, "the condition never came true"
        time.sleep(min(0.01 + waited / 10, 0.1))  # Asking takes time from what is waited for.
    return value


def is_alive(pid):
    if sys.platform == "linux":  # It is polled, and `ps` reads every process.
        try:
            status = Path(f"/proc/{int(pid)}/stat").read_bytes()
        except (FileNotFoundError, ProcessLookupError):
            return False
        return status.rpartition(b")")[2].split()[0] not in (b"Z", b"X")
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return bool(state.stdout.strip()) and not state.stdout.strip().startswith("Z")


class Reliq:
    def __init__(self, location, folder, bin=BIN, *, is_relayed=False):
        self._is_relayed = is_relayed
        self.bin = bin
        self.location = location
        self.folder = Path(folder)
        self._started = []
        self._store = None

    def environment(self, extra=None):
        path = f"{self.bin}{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, "RELIQ_DB": self.location, "PATH": path, **(extra or {})}
        if self._is_relayed and env["PATH"] == path and (relays := _FORKS.relays(env)):
            env["PATH"] = f"{relays}{os.pathsep}{path}"
        return env

    def __call__(self, *args, status=0, input=b"", env=None, cwd=None):
        """Runs it to its end, and checks its status unless that is None."""
        return self._run([self.bin / "reliq", *map(_word, args)], status, input, env, cwd)

    def shell(self, script, *, status=0, input=b"", env=None, cwd=None):
        return self._run(["sh", "-c", script], status, input, env, cwd)

    def _run(self, argv, status, input, env, cwd):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        input = input.encode() if isinstance(input, str) else input
        where = {"env": self.environment(env), "cwd": cwd or self.folder}
        with _FORKS.start(argv, input=input, **where, **pipes) as process:
            try:
                output = process.communicate(input, timeout=120)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(argv, process.returncode, *output)
        done.out, done.err = (data.decode(errors="replace") for data in (done.stdout, done.stderr))
        assert "Traceback" not in done.err, done.err
        assert status is None or done.returncode == status, (done.returncode, done.err)
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def start(self, *args, env=None, **options):
        """Starts it in the background. It is killed at the end of the test."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = pipes | {"cwd": self.folder} | options
        argv = [self.bin / "reliq", *map(_word, args)]
        self._started.append(_FORKS.start(argv, env=self.environment(env), **options))
        return self._started[-1]

    def script(self, name, text):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    @property
    def store(self):
        """The same store from Python: far quicker for setting up and for polling."""
        # A process in the background may be making it.
        self._store = self._store or (Store.open if self._started else open_store)(self.location)
        return self._store

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with process:
                process.kill()
        if self._store:
            self._store.close()


def _word(value):
    return value if isinstance(value, bytes) else str(value)
