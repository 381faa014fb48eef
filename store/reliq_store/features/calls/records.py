"""How calls of `retry` and `map` are written in an export."""

from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

CALL = Kind(
    "call",
    "reliq_calls",
    {"holder": v.TOKEN, "queue": v.NAME, "message?": v.ID, "temporary": v.FLAG, "ending": v.FLAG},
    columns={"temporary": "is_temporary", "ending": "is_ending"},
)

MAP = Kind(
    "map",
    "reliq_maps",
    {"queue": v.NAME, "command": v.ARGV, "succeeded_at?": v.TIME, "released": v.FLAG},
    columns={"released": "is_released"},
)

KINDS = (CALL, MAP)
