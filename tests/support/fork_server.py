"""Starts reliq by a fork of a process that has already imported it, which is most of a call's work.

Each call is still a process of its own, with its own pipes, variables, folder and umask. With
COLD_STARTS=1, every call starts the installed program instead.
"""

import gc
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pkgutil import walk_packages

# These are read as a process starts, or as a module is imported.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "PG", "TMPDIR", "TERM", "COLUMNS", "NO_COL")
_PRELOADED = (
    "reliq_store.",
    *(f"reliq_cli.{part}." for part in ("foreground", "output", "process", "worker")),
)
_MOST_BYTES = 1 << 16  # of one packet


class ForkServer:
    def __init__(self):
        self._busy = threading.Lock()
        self._server = None
        self._starts_with = None

    def run(self, argv, *, input, env, cwd, timeout):
        """As `subprocess.run` with captured output, or None if the call needs a real start."""
        umask = os.umask(0o022)
        os.umask(umask)
        request = pickle.dumps((list(map(os.fsdecode, argv)), env, os.fspath(cwd), umask))
        self._starts_with = self._starts_with or _read_at_start(os.environ)
        if "COLD_STARTS" in env or _read_at_start(env) != self._starts_with:
            return None
        if len(request) > _MOST_BYTES or not self._busy.acquire(blocking=False):
            return None
        try:
            self._server = self._server or self._start(env)
            return subprocess.CompletedProcess(argv, *self._call(request, input, timeout))
        except BaseException:
            self.close()
            raise
        finally:
            self._busy.release()

    def _start(self, env):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        argv = [sys.executable, "-P", __file__, str(theirs.fileno())]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with theirs:
            return subprocess.Popen(argv, env=env, cwd="/", pass_fds=[theirs.fileno()], **pipes)

    def _call(self, request, input, timeout):
        (stdin, feed), (stdout, their_stdout), (stderr, their_stderr) = (os.pipe() for _ in "012")
        theirs = (stdin, their_stdout, their_stderr)
        feeder = threading.Thread(target=_write_and_close, args=(feed, input), daemon=True)
        feeder.start()
        if len(input) <= select.PIPE_BUF:
            feeder.join()
        os.write(self._server.stdin.fileno(), b"\n")
        socket.send_fds(self._socket, [request], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        pid = self._number()
        try:
            output = _read_and_close((stdout, stderr), timeout)
            return self._number(), *output
        except BaseException:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise

    def _number(self):
        line = self._server.stdout.readline()
        assert line, self._server.stderr.read().decode()
        return int(line)

    def close(self):
        if self._server:
            with self._server, self._socket:
                self._server.kill()
            self._server = None


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


def _write_and_close(descriptor, data):
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


def _read_and_close(descriptors, timeout):
    read = {descriptor: bytearray() for descriptor in descriptors}
    unfinished = set(descriptors)
    try:
        while unfinished:
            ready = select.select(unfinished, [], [], timeout)[0]
            assert ready, f"reliq has not ended, and has printed {list(read.values())}"
            for descriptor in ready:
                read[descriptor] += (data := os.read(descriptor, 1 << 16))
                if not data:
                    unfinished.remove(descriptor)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
    return map(bytes, read.values())


def building_once(build):
    """Building Typer's app is nearly all the work of a usage error, or of a page of help."""
    built = {}

    def remembered(chapters):
        key = tuple(id(command) for chapter in chapters.values() for command in chapter)
        built[key] = built.get(key) or build(chapters)
        return built[key]

    return remembered


def _preload():
    app = import_module("reliq_cli.arguments.app")
    app.build = building_once(app.build)
    app.build(import_module("reliq_cli.commands").chapters())
    for package in map(import_module, ("reliq_store", "reliq_cli")):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            if module.name.startswith(_PRELOADED) and not module.name.endswith("__main__"):
                import_module(module.name)
    gc.freeze()


def _serve(requests):
    """Forks for each line of stdin, and prints the child's pid and status. Returns in the child.

    Only the child takes the request, as reliq looks at which of its pipes its parent has open.
    """
    while os.read(0, 1):
        if not (pid := os.fork()):
            with requests:
                return socket.recv_fds(requests, _MOST_BYTES, 3)[:2]
        os.write(1, b"%d\n" % pid)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _become(request, descriptors):
    sys.argv, env, cwd, umask = pickle.loads(request)
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    os.umask(umask)
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    import_module("reliq_cli.main").main()


if __name__ == "__main__":
    _preload()
    _become(*_serve(socket.socket(fileno=int(sys.argv[1]))))
