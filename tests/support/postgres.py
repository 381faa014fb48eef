"""Throwaway PostgreSQL clusters, which listen on a loopback port of their own and nowhere else."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import psycopg
import pytest

from support.stores import Schemas
from support.tools import missing, need

PASSWORD = "hunter2-in-the-url"
# A store is a schema. Without fsync a test can still kill the server, only not the machine.
QUICK = {"fsync": "off", "autovacuum": "off", "shared_buffers": "32MB", "deadlock_timeout": "50ms"}
# In turn, so that a client's next transaction seldom gets the connection that its last one had.
POOLER = """
[databases]
jobs = host=127.0.0.1 port={server} dbname=postgres connect_query='SET search_path = {schema}'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = md5
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = {pool_size}
server_round_robin = 1
"""


def server_programs():
    """The folder that holds initdb and pg_ctl, or None."""
    if pg_config := shutil.which(os.environ.get("PG_CONFIG", "pg_config")):
        asked = subprocess.run([pg_config, "--bindir"], capture_output=True, text=True)
        if (Path(asked.stdout.strip()) / "initdb").exists():
            return Path(asked.stdout.strip())
    return None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, settings=QUICK, *, standby_of=None):
        self._primary = standby_of
        self.programs = server_programs()
        if self.programs is None:
            reason = "no PostgreSQL server program: pg_config --bindir leads to no initdb"
            is_asked_for = "PG_CONFIG" in os.environ or os.environ.get("REQUIRE_POSTGRES") == "1"
            (pytest.fail if is_asked_for else missing)(reason)
        self._settings = settings
        self._stores = itertools.count(1)

    def __enter__(self):
        # Not under pytest's folder, which the postgres user may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="reliq-postgres-"))
        self._data = self.folder / "data"
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if (self._data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def _create(self):
        secret = self.folder / "password"
        secret.write_text(PASSWORD)
        if os.geteuid() == 0:
            for path in (self.folder, secret):
                shutil.chown(path, "postgres")
        login = ("--username=reliq", f"--pwfile={secret}", "--auth=md5")
        if self._primary:
            source = ("--dbname", self._primary.url, "--checkpoint=fast")
            self._run("pg_basebackup", *source, "--write-recovery-conf", "--no-sync")
        else:
            self._run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        self.port = free_port()
        address = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
        }
        with open(self._data / "postgresql.conf", "a") as file:
            for name, value in (self._settings | address).items():
                print(f"{name} = '{value}'", file=file)

    def _run(self, program, *arguments):
        as_root = os.geteuid() == 0
        owner = {"user": "postgres", "group": "postgres", "extra_groups": []} if as_root else {}
        argv = [self.programs / program, "-D", self._data, *arguments]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True, **owner)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def stop(self):
        """As in a crash: with no checkpoint, and no word to the clients."""
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def switch_over_to(self, standby):
        """Promotes the standby, and comes back as a standby of it."""
        self._run("pg_ctl", "stop", "--wait", "-m", "fast")
        standby._run("pg_ctl", "promote", "--wait")
        (self._data / "standby.signal").touch()
        with open(self._data / "postgresql.conf", "a") as file:
            print(f"primary_conninfo = '{standby.url}'", file=file)
        self.start()

    @property
    def url(self):
        return f"postgresql://reliq:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def new_store(self):
        """The URL of a place where there is no store yet."""
        schema = f"store_{next(self._stores)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
        return self.url_of(schema)

    def url_of(self, schema):
        return f"{self.url}?options=-csearch_path%3D{schema}"


@contextmanager
def pgbouncer(cluster, schema, pool_size=40):
    """Yields a URL that leads to the schema through PgBouncer, which pools by transaction."""
    program, folder, port = need("pgbouncer"), cluster.folder, free_port()
    (folder / "users").write_text(f'"reliq" "{PASSWORD}"\n')
    values = {"server": cluster.port, "schema": schema, "port": port, "pool_size": pool_size}
    (settings := folder / f"pgbouncer-{port}.ini").write_text(
        POOLER.format(folder=folder, **values)
    )
    user = ["--user", "postgres"] if os.geteuid() == 0 else []
    with subprocess.Popen([program, "--quiet", *user, settings]) as pooler:
        try:
            while not _is_listening(port):
                assert pooler.poll() is None, "pgbouncer did not start"
                time.sleep(0.005)
            yield f"postgresql://reliq:{PASSWORD}@127.0.0.1:{port}/jobs"
        finally:
            pooler.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def postgres_cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def _schemas(postgres_cluster):
    with closing(Schemas(postgres_cluster.url)) as schemas:
        yield schemas


@pytest.fixture
def postgres_url(request, postgres_cluster, _schemas):
    """Where there is no store yet. With PGBOUNCER=1, it leads there through a pooler."""
    schema = _schemas.new()
    way = nullcontext(postgres_cluster.url_of(schema))
    if os.environ.get("PGBOUNCER") == "1" and not request.node.get_closest_marker("direct"):
        way = pgbouncer(postgres_cluster, schema)
    with way as url, _schemas.offering_store(schema, url):
        yield url
