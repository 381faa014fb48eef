"""Importing is most of a short command's work, so each may load only so much."""

import re

import pytest

HEAVY = {"typer", "rich", "tabulate", "sqlite_utils", "cronsim", "psycopg", "reliq_store.api"}
TOO_HEAVY_FOR_SCRIPTS = {"dataclasses", "subprocess"}

# With the most modules of reliq's own that each may load. Only `measured` is counted.
SCRIPTING = {
    "measured enqueue q x": 56,
    "measured receive q": 69,
    'measured ack "$(reliq receive q --body-to got)"': 63,
    'measured nack "$(reliq receive q --body-to got)"': 64,
    'measured extend "$(reliq receive q --body-to got)" 1m': 73,
    "measured begin": 54,
    'measured commit "$(reliq begin)"': 71,
    'measured rollback "$(reliq begin)"': 67,
    "measured run -- true": 111,
    "measured run --later -- true": 77,
    "measured retry -- true": 109,
    "measured retry --label job -- true": 115,
    "measured once new -- true": 89,
    "measured lock db -- true": 83,
    "measured once done -- false": 64,
    "reliq retry --retries 0 -- measured step one -- true": 95,
}
LOOKING = {
    "measured status": 106,
    "measured list": 80,
    "measured inspect 1": 101,
    "measured output 1": 70,
    "measured log": 67,
    "measured wait --state done --no-strict": 82,
    "measured queue list": 100,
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
