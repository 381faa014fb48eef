from itertools import starmap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_store import InvalidInput
from reliq_store.admin.config import document, parsing, rendering
from reliq_store.admin.config import levels as config
from reliq_store.policy.settings import MESSAGE_SETTINGS, SETTINGS

EVERYTHING = {
    "handler": "./send.sh \"$1\" '\\' \x1b[31m\x9b é\nnext",
    "retries": "forever",
    "interval": 0.000001,
    "backoff": "linear",
    "max_interval": "36000d1.000001s",
    "jitter": 0.00001,
    "delays": ["1.5s", 60],
    "timeout": "1.5h",
    "ttl": "999.999ms",
    "retry_on": ["http:5*", "{urn:x}*"],
    "no_retry_on": [],
    "policy": "python:rules:decide",
    "policy_format": "xml",
    "alternate": ["spare=./spare.sh a=b"],
    "fallback": ["https://example.com/", "./b.sh"],
    "fallback_after": 2,
    "delivery": "at-least-once",
    "transaction": "never",
    "reply_to": "replies",
    "dead_to": "=1+1",
    "notify": ["env:OPS"],
    "remind": "off",
    "idle_timeout": "5m",
    "await_ack": False,
    "ack_timeout": 90,
    "key_for": "forever",
    "concurrency": 3,
    "rate": "10/s",
    "breaker": 5,
    "breaker_cooldown": "2m",
    "downtime": ["0 2 * * * for 1h"],
    "tz": "UTC",
    "keep": 0,
    "http_header": ["Authorization: Bearer ${TOKEN}"],
    "sign_secret_env": "SECRET",
    "proxy": "http://127.0.0.1:3128",
    "undo_on_death": True,
    "output_limit": "1.5MiB",
    "in_flight": 8,
    "python": ".venv/bin/python",
    "off": [],
}


def render(levels):
    tables = {name: rendering.as_table(level) for name, level in levels.items()}
    return "\n".join(starmap(rendering.render_table, document.by_heading(tables, {}).items()))


def test_every_option_comes_back_exactly_with_its_folder(store, database, tmp_path, monkeypatch):
    assert EVERYTHING.keys() == SETTINGS.keys() - MESSAGE_SETTINGS  # No queue has those.
    store.set_defaults(retries=3, delays="1s,1m", fallback="./any.sh")
    store.set_queue('a.b "c" ]', **EVERYTHING)
    store.enqueue("bare", "x")
    monkeypatch.chdir(tmp_path)
    store.set_queue('a.b "c" ]', handler="./elsewhere.sh")
    store.set_queue("other", handler=EVERYTHING["handler"])
    levels = database.read(config.current)
    text = render(levels)
    assert text.replace("\n", "").isprintable()
    assert parsing.parse(text.encode(), "/unrelated").levels == levels
    assert database.write(config.apply, levels) == []


@settings(max_examples=60)
@given(st.text(min_size=1, max_size=20).filter(lambda text: text.strip() and "\0" not in text))
def test_any_handler_text_survives(text):
    levels = {"q": {"handler": [text, "/srv"]}}
    assert parsing.parse(render(levels).encode(), "/").levels == levels


def test_folders_are_relative_to_the_file_however_it_was_saved():
    text = """[queues.a]
handler = "./a.sh"
max_interval = 60
[queues.b]
folder = "../b"
fallback = ["./b.sh", { run = "./c.sh", folder = "c" }]
"""
    expected = {
        "a": {"handler": ["./a.sh", "/etc/app"], "max_interval": 60},
        "b": {"fallback": [["./b.sh", "/etc/b"], ["./c.sh", "/etc/b/c"]]},
    }
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n").rstrip()):
        assert parsing.parse(saved.encode(), "/etc/app").levels == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"# nothing", "no settings"),
        (b"[queue.a]", "queue: unknown here"),
        (b"queues = 1", "queues: this must be a table"),
        (b"[[queues.a]]", "queues.a: this must be a table"),
        (b"[queues.a]\nretrys = 1", "queues.a.retrys: .* did you mean retries"),
        (b"[queues.a]\nretries = true", "queues.a.retries: True is not a whole number"),
        (b"[queues.a]\nttl = nan", "queues.a.ttl: nan is not a duration"),
        (b"[queues.a]\ntz = [1]", "queues.a.tz: it takes text"),
        (b"[queues.a]\ntz = 1", "queues.a.tz: "),
        (b"[queues.a]\ndowntime = 1", "queues.a.downtime: "),
        (b"[queues.a]\nttl = 30s", "line 2.*quotes"),
        (b"[queues.a]\nkey_for = 1\nkey-for = 2", "queues.a.key-for: it is given twice"),
        (b"[queues.a.b]\nttl = 1", r'needs quotes: \[queues."a.b"\]'),
        (b'[queues.""]', "queues: the queue name"),
        (b"[queues.a]\nfolder = 1", "queues.a.folder: "),
        (b"[queues.a]\nhandler = { run = 'x' }", "queues.a.handler: write"),
        (b"[defaults]\nrate = '1/s'", "defaults.rate: .* queue only"),
        (b"[defaults]\ndelivery='at-most-once'\ntransaction='required'", "defaults: .*contradicts"),
        (b"[queues.a]\n[queues.a]", "line 2"),
        (b"[queues.a]\nhandler = 'caf\xe9'", "line 2 is not UTF-8"),
        pytest.param(b"a = " + b"[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_names_its_place(text, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        parsing.parse(text, "/")


def test_apply_replaces_named_levels_or_changes_nothing(store, database):
    store.set_queue("hook", handler="https://example.com/")
    store.set_queue("mail", retries=1, ttl=5)
    before = database.read(config.current)
    with pytest.raises(InvalidInput, match=r"queues\.hook: exactly-once"):
        database.write(config.apply, {"new": {}, "": {"delivery": "exactly-once"}})
    assert database.read(config.current) == before
    database.write(config.apply, {"mail": {"retries": 2}, "new": {}})
    assert database.read(config.current) == before | {"mail": {"retries": 2}, "new": {}}
