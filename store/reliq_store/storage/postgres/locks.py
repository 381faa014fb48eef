"""Advisory locks. Each is a pair of numbers: the store's identity, and one from here."""

import zlib

# No name's lock has this number, as those are never negative.
FORMAT = -1
# The server's table of locks is small, so names of one kind share this many.
_PER_KIND = 256
# A host that freezes or vanishes inside a write loses its locks before others lose patience.
IDLE_LIMIT = "20s"

# Whether one of reliq's writes to a store is working, and has been for some seconds. Writes hold
# the format lock. Another role's times are hidden.
LONG_WRITE = f"""
    SELECT 1 FROM pg_locks AS held JOIN pg_stat_activity AS holder USING (pid)
    WHERE held.granted AND holder.datname = current_database()
    AND locktype = 'advisory' AND classid::int = ?::int AND objid::int = {FORMAT} AND objsubid = 2
    AND pid NOT IN (SELECT pid FROM pg_locks WHERE NOT granted)
    AND (xact_start > now() - make_interval(secs => ?::float8)) IS NOT TRUE
    AND (wait_event_type = 'Client' AND state_change < now() - make_interval(secs => ?::float8))
        IS NOT TRUE
    LIMIT 1"""


def number(name: str) -> int:
    """Kinds of name are kept apart, as each has its place in a write's order."""
    kind = zlib.crc32(name.partition(" ")[0].encode()) & 0xFFFF
    return kind * _PER_KIND + zlib.crc32(name.encode()) % _PER_KIND
