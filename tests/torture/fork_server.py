"""The parent of a trial's calls. `spawner.py` starts it, and talks to it over its stdin.

Starting Python and importing reliq is most of a call's work, and no fault is aimed there. So it
does that once, for the backend that is its argument, and a *warm* call is only a fork.
"""

import ctypes
import gc
import json
import os
import pkgutil
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

from support import pidfd

_SELDOM_USED = (
    "__main__",
    "reliq_store.admin",
    ".api",
    ".console",
    ".service",
    "notifier",
    "_host",
)


def load(backend):
    unused = (*_SELDOM_USED, "postgres" if backend == "sqlite" else "migrating")
    for package in map(import_module, ("reliq_store", "reliq_cli")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not any(part in module.name for part in unused):
                import_module(module.name)
    gc.freeze()


def serve():
    """Each request is a socket, on which the child's pid and then its status are sent.

    A child is reaped only when that closes, so until then its pid names no other process.
    It returns only in a child, with that child's socket.
    """
    requests, running, unreaped = socket.socket(fileno=os.dup(0)), {}, {}
    while True:
        ready, _, _ = select.select([requests, *running, *unreaped], [], [])
        for each in ready:
            if each in running:
                pid, line = running.pop(each)
                each.close()
                end = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
                with suppress(OSError):
                    line.send(b"%d" % (end.si_status * (1 if end.si_code == os.CLD_EXITED else -1)))
                unreaped[line] = pid
            elif each in unreaped:
                os.waitpid(unreaped.pop(each), 0)
                each.close()
        if requests in ready:
            _, descriptors, *_ = socket.recv_fds(requests, 1, 1)
            if not descriptors:
                os._exit(0)
            line = socket.socket(fileno=descriptors[0])
            if not (pid := os.fork()):
                for each in (requests, *running, *unreaped, *(s for _, s in running.values())):
                    each.close()
                return line
            running[pidfd.open_handle(pid)] = pid, line


def become_the_call(line):
    with line:
        request, streams, *_ = socket.recv_fds(line, 1 << 16, 3)
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        line.send(b"%d" % os.getpid())  # Only now, as a blow could leave the request unread.
    argv, env, is_warm, fuse = json.loads(request)
    os.environ.update(env)
    fuse = fuse and f"{os.getppid()} {fuse[0]} {fuse[1]}"
    if not is_warm:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them.
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(argv[0], argv, os.environ | ({"TORTURE_FUSE": fuse} if fuse else {}))
    sys.argv, sys.orig_argv = argv, [sys.executable, *argv]
    if "PLANTED_BUG" in env:
        import_module("torture.planted.sitecustomize")
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    if fuse:
        ctypes.CDLL(None).torture_light_fuse(fuse.encode())
    import_module("reliq_cli.main").main()


if __name__ == "__main__":
    load(sys.argv[1])
    become_the_call(serve())
