"""What an operation costs the database, counted and not timed."""

from collections import Counter


def server_counts(sql, counter):
    """What PostgreSQL has counted lately for each of the store's tables and indexes."""
    query = f"""SELECT relname, pg_stat_get_xact_{counter}(oid) FROM pg_class
                WHERE relnamespace = current_schema()::regnamespace"""
    return Counter(dict(sql.rows(query)))


def work_of(change, operation, *arguments):
    """Its result, and its cost: rows that PostgreSQL's scans gave, or steps of SQLite's machine."""
    if change.sql.spans_hosts:
        before = server_counts(change.sql, "tuples_returned")
        result = operation(change, *arguments)
        return result, (server_counts(change.sql, "tuples_returned") - before).total()
    steps = []
    change.sql.connection.set_progress_handler(lambda: steps.append(1), 1)
    result = operation(change, *arguments)
    change.sql.connection.set_progress_handler(None, 0)
    return result, len(steps)
