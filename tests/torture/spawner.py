"""The harness's side of fork_server.py."""

import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.command import BIN
from torture.evidence import Told

LONGEST_CALL = 600
# Nothing else of the user's may reach a trial: no proxy, no CI job's files, and no home folder.
_INHERITED = ("LANG", "LD_LIBRARY_PATH", "PYTHONPATH")
_PIPE_BYTES = 1 << 18  # Nothing is read or written while a call runs, so each must hold it all.
_START = f"""
import runpy, sys
sys.path.append({str(Path(__file__).parents[1])!r})
runpy.run_module("torture.fork_server", run_name="__main__")
"""


def _socket_pair():
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


class Spawner:
    """It can serve one trial after another, if the folder and the store's disk are emptied."""

    def __init__(self, store, folder, shim_library):
        self.store, self.folder = store, folder
        store.env = {"LD_PRELOAD": str(shim_library), "TORTURE_SHIM": str(folder / "shim")}
        store.env |= {"TORTURE_DISK": store.disk, "RELIQ_DB": store.location}
        store.env["PATH"] = os.pathsep.join([str(folder / "bin"), str(BIN), os.environ["PATH"]])
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= store.env | {"HOME": store.disk, "TORTURE_LEDGER": str(folder / "ledger")}
        self._requests, theirs = _socket_pair()
        with theirs:
            argv = store.wrap([sys.executable, "-I", "-c", _START, store.kind])
            self._server = subprocess.Popen(argv, stdin=theirs, cwd=folder, env=env)
        self.pid = self._server.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._requests.close()
        self._server.wait()

    def spawn(self, argv, input, env, is_warm, fuse):
        line, theirs = _socket_pair()
        (stdin, feed), (stdout, out), (stderr, err) = pipes = [os.pipe() for _ in range(3)]
        for pipe, _ in pipes:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        with open(feed, "wb") as file:
            file.write(input.encode())
        request = json.dumps([list(map(str, argv)), env, is_warm, fuse])
        with theirs:
            their_link = os.readlink(f"/proc/self/fd/{theirs.fileno()}")
            socket.send_fds(line, [request.encode()], [stdin, out, err])
            socket.send_fds(self._requests, [b"."], [theirs.fileno()])
        for descriptor in (stdin, out, err):
            os.close(descriptor)
        return Call(argv, line, their_link, stdout, stderr, is_warm)


class Call:
    def __init__(self, argv, line, their_link, stdout, stderr, is_warm):
        """`their_link` is how /proc shows the other end of `line`, which the call has at first."""
        self.their_link = their_link
        self.argv, self.verb, self.is_warm = argv, str(argv[1]) if argv[1:] else None, is_warm
        self._line, self._stdout, self._stderr = line, stdout, stderr
        self.pid = int(line.recv(16))
        self.status = self.told = None
        self._errors = ""

    def lives_for(self, seconds):
        if self.status is None and select.select([self._line], [], [], seconds)[0]:
            self.status = int(self._line.recv(16))
        return self.status is None

    def send(self, number):
        os.kill(self.pid, number)

    def new_errors(self):
        news = _written(self._stderr)
        self._errors += news
        return news

    def wait(self):
        assert not self.lives_for(LONGEST_CALL), f"{self.argv} hangs: {self.new_errors()}"
        return self.status

    def end(self):
        self.send(signal.SIGKILL)
        self.wait()
        self.new_errors()
        self.told = Told(self.status, _written(self._stdout), self._errors)
        self._line.close()
        os.close(self._stdout)
        os.close(self._stderr)


def _written(pipe):
    """Without waiting for its end, which a process left behind would put off."""
    os.set_blocking(pipe, False)
    with suppress(BlockingIOError):
        return os.read(pipe, _PIPE_BYTES).decode(errors="replace")
    return ""
