"""Who may use the store's tables. Whoever can write to them can run commands on its workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from reliq_store.model.errors import StoreFailure
from reliq_store.storage.backend import Backend, warn
from reliq_store.tuples import NamedTuple

# Supabase and PostgREST serve the web as the last two.
_STRANGERS = ("PUBLIC", "anon", "authenticated")
_SCHEMA = """(SELECT relnamespace FROM pg_class
              WHERE relname = 'reliq_meta' AND pg_table_is_visible(oid))"""
_OURS = f"starts_with(relname, 'reliq_') AND relnamespace = {_SCHEMA}"
_OWNER = f"""SELECT pg_get_userbyid(relowner)::text, pg_has_role(relowner, 'USAGE'),
                    relnamespace::regnamespace::text
             FROM pg_class WHERE relname = 'reliq_meta' AND {_OURS}"""
_GRANTS = f"""
    SELECT relname::text, nullif(held.grantee, 0)::regrole::text,
        array_agg(privilege_type),
        ARRAY(
            SELECT given.privilege_type
            FROM pg_default_acl, aclexplode(defaclacl) AS given
            WHERE defaclrole = relowner AND defaclnamespace IN (0, relnamespace)
            AND defaclobjtype::text = replace(relkind::text, 'v', 'r')
            AND given.grantee = held.grantee)
    FROM pg_class, aclexplode(relacl) AS held
    WHERE {_OURS} AND held.grantee <> relowner
    GROUP BY relname, relkind, relowner, relnamespace, held.grantee"""
_OTHER_GRANTS = f"""
    SELECT 'ALL ON FUNCTION ' || oid::regprocedure, nullif(grantee, 0)::regrole::text
    FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
    WHERE starts_with(proname, 'reliq_') AND pronamespace = {_SCHEMA}
    UNION
    SELECT format('%s (%I) ON %I', privilege_type, attname, relname),
        nullif(grantee, 0)::regrole::text
    FROM pg_class JOIN pg_attribute ON attrelid = oid, aclexplode(attacl)
    WHERE {_OURS} AND relname <> 'reliq_outbox' AND privilege_type <> 'SELECT'
    AND NOT attisdropped"""
_WRITERS = f"""
    SELECT role, bool_and(relname = 'reliq_outbox')
    FROM pg_class, (SELECT 'public' AS role UNION SELECT rolname::text FROM pg_roles
                    WHERE NOT (rolsuper OR rolname = current_user OR starts_with(rolname, 'pg_'))
                   ) AS roles
    WHERE relkind IN ('r', 'v') AND {_OURS}
    AND (has_any_column_privilege(role, oid, 'INSERT, UPDATE')
         OR has_table_privilege(role, oid, 'DELETE, TRUNCATE, TRIGGER'))
    GROUP BY role ORDER BY role"""


class _Grant(NamedTuple):
    table: str  # or view, or sequence
    role: str
    privileges: list[str]
    defaults: list[str]  # what default privileges give that role

    def exposing(self) -> set[str]:
        """Those that nobody need have meant, and those that would let it run commands."""
        held = set(self.privileges if self.role in _STRANGERS else ())
        unmeant = set(self.defaults if held.issuperset(self.defaults) else ())
        return unmeant if self.table.startswith("reliq_outbox") else unmeant | held - {"SELECT"}


@contextmanager
def kept_private(sql: Backend, execute: Callable[[str], object]) -> Iterator[None]:
    """Around a migration. The store keeps its owner and grants, but for those that expose it."""
    for owner, may_act, schema in sql.rows(_OWNER):
        if not may_act:
            raise StoreFailure(
                f"{sql.name} has an older format, and only its owner can migrate it",
                remedy=f"run reliq migrate as the role {owner}",
            )
        settings = "SELECT set_config('role', ?, true), set_config('search_path', ?, true)"
        sql.run(settings, (owner, schema))
    before, had = _grants(sql), relations(sql)
    yield
    for grant in _grants(sql):
        if exposing := ", ".join(grant.exposing()):
            execute(f"REVOKE {exposing} ON {grant.table} FROM {grant.role} CASCADE")
    for what, role in sql.rows(_OTHER_GRANTS):
        if (role or "PUBLIC") in _STRANGERS:
            execute(f"REVOKE {what} FROM {role or 'PUBLIC'} CASCADE")
    # One that is made again gets what it had, and a new table what the messages have.
    for table, is_table in relations(sql).items():
        model = table if table in had or not is_table else "reliq_messages"
        for grant in before:
            if grant.table == model and (kept := set(grant.privileges) - grant.exposing()):
                execute(f"GRANT {', '.join(kept)} ON {table} TO {grant.role}")
    # A grant that repeats a default one leaves no trace, so this one may have been meant.
    if senders := [
        g.role for g in before if g.table == "reliq_outbox" and "INSERT" in g.exposing()
    ]:
        roles = ", ".join(sorted(senders))
        warn(
            f"default privileges no longer let {roles} use reliq's tables; "
            f"if an application sends that way, run GRANT INSERT ON reliq_outbox TO {roles}"
        )


def relations(sql: Backend) -> dict[str, bool]:
    """The store's tables and views, oldest first, and whether each is a table."""
    ours = f"FROM pg_class WHERE relkind IN ('r', 'v') AND {_OURS} ORDER BY oid"
    return dict(sql.rows(f"SELECT relname::text, relkind = 'r' {ours}"))


def _grants(sql: Backend) -> list[_Grant]:
    return [_Grant(table, role or "PUBLIC", *rest) for table, role, *rest in sql.rows(_GRANTS)]


def writers(sql: Backend) -> dict[str, bool]:
    """The other roles that can write, superusers apart, and whether it is only to the outbox."""
    return dict(sql.rows(_WRITERS))
