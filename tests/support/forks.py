"""Starts reliq by a fork of a process that has already imported it, which is most of a call's work.

Each call is still a process of its own, with its own pipes, variables, folder and umask. With
COLD_STARTS=1, every call starts the installed program instead.
"""

import marshal
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from support import fork_server

# These are read as a process starts, or as a module is imported.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "PG", "TMPDIR", "TERM", "COLUMNS", "NO_COL")


class Forks:
    def __init__(self, program):
        self._program = program
        self._starting = threading.Lock()
        self._server = self._env = self._own_folder = None

    def start(self, argv, *, env, cwd, stdin, stdout, stderr, input=None, **others):
        """As `subprocess.Popen`, which it calls for whatever a fork would not do alike.

        `input` is what `communicate` will be given.
        """
        umask = os.umask(0o022)
        os.umask(umask)
        request = marshal.dumps(
            (list(map(os.fsdecode, argv)), _as_text(env), str(cwd), umask, None)
        )
        is_plain = not others and all(each in (PIPE, DEVNULL) for each in (stdin, stdout, stderr))
        is_plain &= argv[0] == self._program
        if not (is_plain and self._is_alike(env) and len(request) < fork_server.MOST_BYTES):
            streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
            return subprocess.Popen(argv, env=env, cwd=cwd, **streams, **others)
        return Fork(argv, self._folder() / "socket", request, (stdin, stdout, stderr), input)

    def relays(self, env):
        """A folder for PATH, with a `reliq` that is `relay.py`. None if `env` needs real starts."""
        return self._folder() if self._is_alike(env) else None

    def _is_alike(self, env):
        self._env = self._env or dict(os.environ)
        return "COLD_STARTS" not in env and _read_at_start(env) == _read_at_start(self._env)

    def _folder(self):
        with self._starting:
            if not self._server:
                self._start_server()
        return self._own_folder

    def _start_server(self):
        folder = self._own_folder = Path(tempfile.mkdtemp(prefix="reliq-forks-"))
        relay = (Path(__file__).with_name("relay.py"), folder / "socket", self._program)
        words = shlex.join(map(str, (sys.executable, "-IS", *relay)))
        (folder / "reliq").write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        (folder / "reliq").chmod(0o755)
        with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener:
            argv = [sys.executable, "-P", fork_server.__file__, str(listener.fileno())]
            self._server = subprocess.Popen(
                argv,
                env=self._env,
                cwd="/",
                pass_fds=[listener.fileno()],
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
            )

    def close(self):
        if self._server:
            with self._server:
                self._server.kill()
            shutil.rmtree(self._own_folder)


def _as_text(env):
    return {name: os.fsdecode(value) for name, value in env.items()}


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


class Fork:
    """As much of a `Popen` as the tests use."""

    def __init__(self, argv, server, request, streams, input):
        self.args, self.returncode = argv, None
        self._waiting = threading.Lock()
        with ExitStack() as stack, socket.socket(socket.AF_UNIX) as line:
            line.connect(str(server))
            pairs = [_ends(each, number, stack) for number, each in enumerate(streams)]
            (self.stdin, self.stdout, self.stderr), theirs = zip(*pairs, strict=True)
            if input is not None and len(input) <= select.PIPE_BUF:  # A real start gives it time.
                _write_and_close(self.stdin, input)
            socket.send_fds(line, [request], theirs)
            self._line = line.makefile("rb", buffering=0)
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
