"""Stands for `reliq` in a test's scripts on PostgreSQL, whose driver takes long to import.

The fork server makes the call, with this process's streams. This one passes on the signals that it
gets, takes the call with it when it is killed, and ends as the call does. The same test on SQLite
starts the real program. It imports only what is built in, as it must be quick itself.
"""

import _signal
import _socket
import marshal
import os
import select
import stat
import sys

server, program = sys.argv[1:3]
argv = [program, *sys.argv[3:]]


def is_plain():
    """Otherwise reliq would look at the processes above it, to learn whose its streams are."""
    if None in (sys.stdin, sys.stdout, sys.stderr):  # It is closed.
        return False
    stdin = select.poll()
    stdin.register(0, select.POLLIN)
    is_empty = stdin.poll(0) == [(0, select.POLLHUP)] or (
        stat.S_ISCHR(os.fstat(0).st_mode) and not os.isatty(0)
    )
    return is_empty and os.environ.keys().isdisjoint(("CI", "GITHUB_ACTIONS", "GITLAB_CI"))


os.umask(umask := os.umask(0o022))
request = marshal.dumps((argv, dict(os.environ), os.getcwd(), umask, os.getppid()))
if len(request) > 8000 or not is_plain():
    os.execv(program, argv)
line = _socket.socket(_socket.AF_UNIX)
line.connect(server)
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
line.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
with open(line.fileno(), "rb", buffering=0, closefd=False) as answers:
    pid = int(answers.readline())
    for number in (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM):
        _signal.signal(number, lambda number, _: os.kill(pid, number))
    status = int(answers.readline())
if status < 0:
    if status != -_signal.SIGKILL:
        _signal.signal(-status, _signal.SIG_DFL)
    os.kill(os.getpid(), -status)
os._exit(status)
