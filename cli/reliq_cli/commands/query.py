"""`query`: read-only SQL."""

import math
from binascii import b2a_base64
from operator import itemgetter

from reliq_cli.arguments.declarations import argument, command, many
from reliq_cli.arguments.options import ListOptions
from reliq_cli.commands.opening import open_store
from reliq_cli.output.tables import Column, Listing, write_list
from reliq_store.model.errors import ReliqError
from reliq_store.model.rows import VIEWS
from reliq_store.reports import sql


class QueryCall(ListOptions):
    sql = argument("SQL", f"One SELECT, over your own tables or {', '.join(VIEWS)}.", str)
    parameters = many("PARAM", "A value for each ? in it.", str)


@command(
    "query",
    examples=(
        "reliq query 'SELECT fault, count(*) FROM reliq_view_attempts GROUP BY 1'",
        "reliq query 'SELECT * FROM reliq_view_messages WHERE queue = ?' mail --format csv",
    ),
)
def query(call: QueryCall) -> None:
    """Run read-only SQL over the store's views.

    A PARAM that is a plain number compares as a number with numbers, and still matches text.

    Bytes are shown as text if they are UTF-8, and otherwise as {"base64": ...}.
    """

    try:
        _query(call, call.output_format())
    except MemoryError:
        raise ReliqError(
            "there is not enough memory for a value in the result",
            remedy="select its length() or a substr() of it",
        ) from None


def _query(call: QueryCall, form: str) -> None:
    with open_store(call) as database:
        names, rows = sql.run(database, call.sql, call.parameters)
    listing = Listing([Column(name, itemgetter(name)) for name in names], names, "no rows")
    write_list(
        listing, (dict(zip(names, map(_json_value, row), strict=True)) for row in rows), form
    )


def _json_value(value: object) -> object:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"base64": b2a_base64(value, newline=False).decode()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
