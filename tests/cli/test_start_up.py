"""Importing is most of a short command's work, so each may load only so much."""

import re

import pytest

HEAVY = {"typer", "rich", "tabulate", "sqlite_utils", "cronsim", "psycopg", "reliq_store.api"}
TOO_HEAVY_FOR_SCRIPTS = {"dataclasses", "subprocess"}

# With the most modules of reliq's own that each may load. Only `measured` is counted.
SCRIPTING = {
    "measured enqueue q x": 61,
    "measured receive q": 84,
    'measured ack "$(reliq receive q --body-to got)"': 73,
    'measured nack "$(reliq receive q --body-to got)"': 73,
    'measured extend "$(reliq receive q --body-to got)" 1m': 77,
    "measured begin": 54,
    'measured commit "$(reliq begin)"': 74,
    'measured rollback "$(reliq begin)"': 69,
    "measured run -- true": 111,
    "measured run --later -- true": 99,
    "measured retry -- true": 112,
    "measured retry --label job -- true": 118,
    "measured once new -- true": 91,
    "measured lock db -- true": 84,
    "measured once done -- false": 67,
    "reliq retry --retries 0 -- measured step one -- true": 97,
}
LOOKING = {
    "measured status": 108,
    "measured list": 80,
    "measured inspect 1": 102,
    "measured output 1": 72,
    "measured log": 67,
    "measured wait --state done --no-strict": 86,
    "measured queue list": 104,
}


@pytest.mark.parametrize("script", SCRIPTING | LOOKING)
def test_a_command_loads_only_what_it_needs(reliq, script):
    reliq.store.enqueue("q", "x")
    reliq.store.once("done", lambda _: None)
    reliq.script("measured", 'PYTHONVERBOSE=1 exec reliq "$@" 2>imports')
    reliq.shell(script.replace("measured", "./measured"))
    loaded = set(re.findall(r"^import '([\w.]+)'", (reliq.folder / "imports").read_text(), re.M))
    own = sorted(name for name in loaded if name.startswith("reliq_"))
    assert "reliq_store.storage.database" in own
    assert not loaded & (HEAVY | TOO_HEAVY_FOR_SCRIPTS if script in SCRIPTING else HEAVY)
    assert len(own) <= (SCRIPTING | LOOKING)[script], own
