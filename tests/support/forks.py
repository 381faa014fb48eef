"""Starts reliq by a fork of a process that has already imported it, which is most of a call's work.

Each call is still a process of its own, with its own pipes, variables, folder and umask. With
COLD_STARTS=1, every call starts the installed program instead.
"""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, PIPE

from support import fork_server

# These are read as a process starts, or as a module is imported.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "PG", "TMPDIR", "TERM", "COLUMNS", "NO_COL")


class Forks:
    def __init__(self, program):
        self._program = program
        self._starting = threading.Lock()
        self._server = self._starts_with = None

    def start(self, argv, *, env, cwd, stdin, stdout, stderr, input=None, **others):
        """As `subprocess.Popen`, which it calls for whatever a fork would not do alike.

        `input` is what `communicate` will be given.
        """
        umask = os.umask(0o022)
        os.umask(umask)
        request = pickle.dumps((list(map(os.fsdecode, argv)), env, os.fspath(cwd), umask))
        self._starts_with = self._starts_with or _read_at_start(os.environ)
        is_plain = not others and all(each in (PIPE, DEVNULL) for each in (stdin, stdout, stderr))
        is_plain &= argv[0] == self._program
        is_alike = "COLD_STARTS" not in env and _read_at_start(env) == self._starts_with
        if not (is_plain and is_alike and len(request) < fork_server.MOST_BYTES):
            streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
            return subprocess.Popen(argv, env=env, cwd=cwd, **streams, **others)
        with self._starting:
            self._server = self._server or self._start_server(env)
        return Fork(argv, self._requests, request, (stdin, stdout, stderr), input)

    def _start_server(self, env):
        self._requests, theirs = socket.socketpair()
        argv = [sys.executable, "-P", fork_server.__file__, str(theirs.fileno())]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), PIPE)
        with theirs:
            return subprocess.Popen(argv, env=env, cwd="/", pass_fds=[theirs.fileno()], **pipes)

    def close(self):
        if self._server:
            with self._server, self._requests:
                self._server.kill()


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


class Fork:
    """As much of a `Popen` as the tests use."""

    def __init__(self, argv, requests, request, streams, input):
        self.args, self.returncode = argv, None
        self._waiting = threading.Lock()
        ours, line = socket.socketpair()
        with ExitStack() as stack, ours, line:
            pairs = [_ends(each, number, stack) for number, each in enumerate(streams)]
            (self.stdin, self.stdout, self.stderr), theirs = zip(*pairs, strict=True)
            if input is not None and len(input) <= select.PIPE_BUF:  # A real start gives it time.
                _write_and_close(self.stdin, input)
            socket.send_fds(ours, [request], theirs)
            socket.send_fds(requests, [b"."], [line.fileno()])
            self._line = ours.makefile("rb", buffering=0)
        self.pid = int(self._line.readline())

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None and not select.select([self._line], [], [], timeout)[0]:
            raise subprocess.TimeoutExpired(self.args, timeout)
        with self._waiting:
            if self.returncode is None:
                self.returncode = int(self._line.readline())
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, input=b"", timeout=None):
        if self.stdin and not self.stdin.closed:
            threading.Thread(target=_write_and_close, args=(self.stdin, input), daemon=True).start()
        read = {pipe: bytearray() for pipe in (self.stdout, self.stderr) if pipe}
        unfinished = set(read)
        while unfinished:
            if not (ready := select.select(unfinished, [], [], timeout)[0]):
                raise subprocess.TimeoutExpired(self.args, timeout, *read.values())
            for pipe in ready:
                read[pipe] += (data := pipe.read1(1 << 16))
                if not data:
                    unfinished.remove(pipe)
        self.wait(timeout)
        return tuple(pipe and bytes(read[pipe]) for pipe in (self.stdout, self.stderr))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
            with suppress(BrokenPipeError):
                pipe.close()
        self.wait()
        self._line.close()


def _ends(kind, number, stack):
    """Our file for a stream, and the child's descriptor, which `stack` closes."""
    if kind == DEVNULL:
        ours, theirs = None, os.open(os.devnull, os.O_RDWR)
    else:
        descriptor, theirs = os.pipe() if number else reversed(os.pipe())
        ours = os.fdopen(descriptor, "rb" if number else "wb")
    stack.callback(os.close, theirs)
    return ours, theirs


def _write_and_close(pipe, data):
    with suppress(BrokenPipeError), pipe:
        pipe.write(data)
