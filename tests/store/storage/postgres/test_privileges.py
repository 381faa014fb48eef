"""Whoever can write to the store can run commands, so nobody gets that by accident."""

import psycopg
import pytest

from reliq_store import Store, StoreFailure
from reliq_store.admin.doctor.checks import examine
from support.postgres import PASSWORD
from support.samples import restore

STRANGERS = "PUBLIC, anon, authenticated"
HELD = """
    SELECT relname::text FROM pg_class, aclexplode(relacl)
    WHERE relnamespace = current_schema()::regnamespace AND grantee::regrole::text = ANY(%(roles)s)
    UNION SELECT proname::text FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
    WHERE pronamespace = current_schema()::regnamespace AND grantee::regrole::text = ANY(%(roles)s)
"""


@pytest.fixture
def schema(outsider):
    (name,) = outsider.execute("SELECT current_schema()").fetchone()
    for role in ("anon", "authenticated", "shop", "fleet"):
        if not outsider.execute("SELECT to_regrole(%s)", (role,)).fetchone()[0]:
            outsider.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
        outsider.execute(f"GRANT USAGE, CREATE ON SCHEMA {name} TO {role}")
    return name


def as_role(location, role):
    return location.replace("//reliq:", f"//{role}:")


def held_by_strangers(outsider):
    return {name for (name,) in outsider.execute(HELD, {"roles": ["-", "anon", "authenticated"]})}


def permissions(location):
    return [(f.level, f.summary) for f in examine(location) if f.check == "permissions"]


@pytest.mark.parametrize("is_old", [False, True])
def test_default_privileges_give_strangers_nothing(location, outsider, schema, is_old, caplog):
    for kind in ("TABLES", "SEQUENCES", "FUNCTIONS"):
        outsider.execute(
            f"ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT ALL ON {kind} TO {STRANGERS}"
        )
    outsider.execute("CREATE TABLE orders (item TEXT)")
    if is_old:
        restore(location)
    with Store.open(location) as store:
        store.enqueue("q", "x")
    assert held_by_strangers(outsider) == {"orders"}
    assert ("GRANT INSERT ON reliq_outbox TO PUBLIC, anon," in caplog.text) == is_old
    assert permissions(location) == []


@pytest.mark.direct("it logs in as another role")
def test_grants_that_were_meant_survive_a_migration(location, outsider, schema):
    restore(location)
    outsider.execute(
        f"""GRANT INSERT ON reliq_outbox TO shop, authenticated;
            GRANT SELECT ON reliq_view_messages TO authenticated;
            GRANT UPDATE ON reliq_queues TO anon;
            GRANT UPDATE (command) ON reliq_messages TO anon;
            GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO fleet;
            GRANT ALL ON ALL SEQUENCES IN SCHEMA {schema} TO fleet"""
    )
    with Store.open(location) as store:
        store.set_queue("q", retries=1)
    assert held_by_strangers(outsider) == {"reliq_outbox", "reliq_view_messages"}
    for role in ("shop", "authenticated"):
        with psycopg.connect(as_role(location, role)) as app:
            app.execute("INSERT INTO reliq_outbox (queue, body) VALUES ('q', %s)", (role,))
    with Store.open(as_role(location, "fleet")) as store:
        assert [m.body for m in store.receive("q", limit=9)] == [b"shop", b"authenticated"]
        assert store.once("task", lambda last: None)
    assert permissions(location) == [
        ("ok", "'authenticated', 'shop' can write to the outbox"),
        ("warning", "'fleet' can write to the store, and so make workers run commands"),
    ]


def test_a_grant_beyond_the_default_privileges_was_meant(location, outsider, schema):
    outsider.execute(f"ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT SELECT ON TABLES TO anon")
    restore(location)
    outsider.execute("GRANT INSERT ON reliq_outbox TO anon")
    with Store.open(location) as store:
        store.enqueue("q", "x")
    assert held_by_strangers(outsider) == {"reliq_outbox"}
    assert permissions(location) == [("ok", "'anon' can write to the outbox")]


@pytest.mark.direct("it logs in as another role")
def test_only_the_owner_or_a_superuser_migrates_and_the_owner_stays(location, outsider, schema):
    restore(as_role(location, "shop"))
    outsider.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO fleet")
    refused = pytest.raises(StoreFailure, match="migrate as the role shop")
    with Store.open(as_role(location, "fleet")) as store, refused:
        store.enqueue("q", "x")
    with Store.open(location) as store:
        store.enqueue("q", "x")
    owners = "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = current_schema()"
    assert outsider.execute(owners).fetchall() == [("shop",)]
