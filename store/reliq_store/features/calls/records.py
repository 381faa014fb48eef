"""How calls of `retry` and `map` are written in an export."""

from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

CALL = Kind(
    "call",
    "reliq_calls",
    "holder queue message? temporary ending",
    {"temporary ending": v.FLAG},
    columns={"temporary": "is_temporary", "ending": "is_ending"},
)

MAP = Kind(
    "map",
    "reliq_maps",
    "queue command succeeded_at? fingerprint? listed_at? script? step?",
    {"command": v.ARGV, "script step": v.COUNT},
    columns={"script": "script_id"},
)

KINDS = (CALL, MAP)
