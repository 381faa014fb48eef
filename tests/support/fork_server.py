"""A process that has imported reliq, and forks for each call. `forks.py` is the tests' side."""

import gc
import os
import pickle
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pkgutil import walk_packages

MOST_BYTES = 8000  # of a request, which must arrive in one piece
_PRELOADED = (
    "reliq_store.",
    *(f"reliq_cli.{part}." for part in ("ci", "foreground", "output", "process", "worker")),
)


def building_once(build):
    """Building Typer's app is nearly all the work of a usage error, or of a page of help."""
    built = {}

    def remembered(chapters):
        key = tuple(id(command) for chapter in chapters.values() for command in chapter)
        built[key] = built.get(key) or build(chapters)
        return built[key]

    return remembered


def shun_other_sqlite():
    """sqlite-utils loads pysqlite3, which is installed for one test. Beside that, every read and
    write looks through the process's descriptors for a second copy of SQLite."""
    sys.modules.setdefault("pysqlite3", None)


def _preload():
    shun_other_sqlite()
    app = import_module("reliq_cli.arguments.app")
    app.build = building_once(app.build)
    app.build(import_module("reliq_cli.commands").chapters())
    for package in map(import_module, ("reliq_store", "reliq_cli")):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            if module.name.startswith(_PRELOADED) and not module.name.endswith("__main__"):
                import_module(module.name)
    # Their patterns take longer to compile than most calls take to run.
    import_module("reliq_store.model.stderr").error_of(b"reliq: a\nb\n  at c\n}")
    import_module("reliq_store.model.secrets").of_command({}, ["a=b://c:d@e"])
    gc.freeze()


def _serve(requests):
    """Each request is a socket, on which a child's status is sent. Returns it, in that child."""
    lines = {}
    exits, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready, _, _ = select.select([requests, exits], [], [])
        if exits in ready:
            exits.recv(4096)
            while lines and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with lines.pop(ended[0]) as line, suppress(OSError):
                    line.send(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))
        if requests in ready:
            if not (descriptors := socket.recv_fds(requests, 1, 1)[1]):
                sys.exit()
            line = socket.socket(fileno=descriptors[0])
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for each in (requests, exits, waker, *lines.values()):
                    each.close()
                return line
            lines[pid] = line


def _become(line):
    """Only the child takes the streams, as reliq looks at which of them its parent has open."""
    with line:
        request, descriptors, *_ = socket.recv_fds(line, MOST_BYTES, 3)
        line.send(b"%d\n" % os.getpid())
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
    _become(_serve(socket.socket(fileno=int(sys.argv[1]))))
