"""A process that has imported reliq, and forks for each call. `forks.py` is the tests' side."""

import gc
import marshal
import os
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


def creating_at_once(run):
    """Running every migration is most of a short call's work. So a new SQLite store is given the
    tables and rows that they made once."""
    backend = import_module("reliq_store.storage.sqlite.backend").SqliteBackend.stand_in("a model")
    made = backend.rows("SELECT type, name, sql FROM sqlite_master WHERE name GLOB 'reliq_*'")
    rows = {
        name: backend.rows(f"SELECT * FROM {name}") for kind, name, _ in made if kind == "table"
    }
    backend.close()

    def create(sql, execute):
        if sql.kind != "sqlite" or sql.format:
            run(sql, execute)
            return
        for _, name, statement in made:
            sql.connection.execute(statement)
            for row in rows.get(name, ()):
                sql.connection.execute(
                    f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row
                )

    return create


def shun_other_sqlite():
    """sqlite-utils loads pysqlite3, which is installed for one test. Beside that, every read and
    write looks through the process's descriptors for a second copy of SQLite."""
    sys.modules.setdefault("pysqlite3", None)


def _preload():
    shun_other_sqlite()
    runner = import_module("reliq_store.storage.migrations.runner")
    runner.run = creating_at_once(runner.run)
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
    import_module("reliq_store.policy.destinations").verify("json://localhost")  # Apprise's plugins
    gc.freeze()


def _serve(listener):
    """Forks for each connection, and sends the child's status on it. Returns it, in that child.

    A child is killed if its connection is closed, and this process ends with its stdin.
    """
    lines, watched = {}, select.poll()
    exits, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for each in (0, listener, exits):
        watched.register(each, select.POLLIN)
    while 0 not in (ready := dict(watched.poll())):
        for pid, line in lines.items():
            if line.fileno() in ready:
                os.kill(pid, signal.SIGKILL)
        if exits.fileno() in ready:
            exits.recv(4096)
            while lines and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with lines.pop(ended[0]) as line, suppress(OSError):
                    watched.unregister(line)
                    line.send(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))
        if listener.fileno() in ready:
            line, _ = listener.accept()
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for each in (listener, exits, waker, *lines.values()):
                    each.close()
                return line
            lines[pid] = line
            watched.register(line, select.POLLHUP)
    sys.exit()


def _become(line):
    """Only the child takes the streams, as reliq looks at which of them its parent has open."""
    with line:
        request, descriptors, *_ = socket.recv_fds(line, MOST_BYTES, 3)
        try:
            line.send(b"%d\n" % os.getpid())
        except BrokenPipeError:  # The caller was killed.
            os._exit(1)
    sys.argv, env, cwd, umask, parent = marshal.loads(request)
    if parent:
        os.getppid = lambda: parent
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
