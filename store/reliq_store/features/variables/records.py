"""An export says where the saved files are, and never what is in them."""

from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

KINDS = (
    Kind(
        "saved-file",
        "reliq_saved_files",
        "message step name path",
        {"step": v.COUNT, "name path": v.TEXT},
        key_length=3,
    ),
)
