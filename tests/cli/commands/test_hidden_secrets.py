"""What is shown has no secret in it, and what `config` shows can be applied."""

import pytest

from reliq_store.policy.hiding import Hiding

HOOK = "http://127.0.0.1:1/hooks/T024BE7LD/xSEKRETpath?team=SEKRETquery"
SHELL = "TOKEN=SEKRETinline ./send --password 'SEKRET two' --dry"
REPORTS = [
    "config",
    "queue show q",
    "queue list",
    "defaults show",
    "schedule show s",
    "inspect 1",
    "inspect 2",
    "list --body",
]


@pytest.fixture
def planted(inside, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "SEKRETown")
    command = ["--", "true", "postgresql://u:SEKRETurl@db/x", "--token", "SEKRETarg", "SEKRETown"]
    headers = ["--http-header", "X-Team: SEKRETone", "--http-header", "X-Team: SEKRETtwo"]
    inside("defaults", "set", "--fallback", SHELL)
    inside("queue", "set", "q", "--handler", HOOK, "--alternate", f"a={HOOK}", *headers)
    own = ["--env", "PGPASSWORD=SEKRETenv", "--env", "REGION=europe", "--policy", SHELL]
    ping = ["--ping", "http://127.0.0.1:1/SEKRETping"]
    assert "SEKRET" not in inside("schedule", "set", "s", "@daily", *own, *ping, *command).out
    inside("enqueue", "q", "x", "--header", "api_key=SEKRETheader")
    inside("schedule", "run", "s")


@pytest.mark.usefixtures("planted")
def test_reports_hide_secrets_unless_they_are_asked_for(inside):
    for call in [f"{report} {form}".split() for report in REPORTS for form in ("", "--json")]:
        assert "SEKRET" not in inside(*call).out, call
        if "--json" in call:
            assert "SEKRET" in inside(*call, "--show-secrets").out, call
    assert 'REGION = "europe"' in inside("config").out


@pytest.mark.usefixtures("planted")
def test_apply_keeps_what_a_placeholder_stands_for(inside, tmp_path):
    whole, shown, file = inside("config", "--show-secrets").out, inside("config").out, "f.toml"
    (tmp_path / file).write_text(shown.replace("@daily", "@hourly"))
    assert "***" not in inside("apply", file).out
    assert inside("config", "--show-secrets").out == whole.replace("@daily", "@hourly")
    assert "--show-secrets" in inside("--db", "new.db", "apply", file, status=2).err
    assert not (tmp_path / "new.db").exists()
    for old, new in (("1:1/hooks", "2:1/hooks"), ("PGPASSWORD", "OTHER"), (', "X-Team: ***"', "")):
        (tmp_path / file).write_text(shown.replace(old, new))
        inside("apply", file, status=2)
    (tmp_path / file).write_text(whole.replace("SEKRET", "SEKRETnew").replace("newown", "own"))
    for form in ([], ["--json"]):
        difference = inside("apply", file, "--dry-run", *form).out
        assert ("***" in difference, "SEKRET" in difference) == (True, False)
    assert "SEKRETnewenv" in inside("apply", file, "--show-secrets").out


def test_stars_where_no_secret_would_be_are_text(inside, tmp_path):
    (tmp_path / "f.toml").write_text("[queues.q]\nhandler = \"echo '*** done ***' dir/***\"")
    inside("apply", "f.toml")
    assert inside.json("config")["queues"]["q"]["handler"] == "echo '*** done ***' dir/***"


def test_a_handler_that_has_run_is_hidden_too(reliq, inside):
    reliq.store.set_queue("q", handler="TOKEN=SEKRETinline false", breaker=1)
    reliq.store.enqueue("q", "x")
    reliq("worker", "--drain")
    for call in ("inspect 1", "status", "log"):
        shown = inside(*call.split(), "--json").out
        assert ("TOKEN=***" in shown, "SEKRET" in shown) == (True, False), call


@pytest.mark.parametrize(
    "line",
    [
        "https://example.com/v2/order-events/sendMessage",
        "./send.sh --key order-17 --password-stdin --token $TOKEN --token-file /etc/token",
        'curl -H "Authorization: Bearer $TOKEN" https://example.com/$ID?token=$TOKEN',
        "python:jobs:charge",
        "aws s3 cp x s3://bucket/2024backup9f8e7d",
    ],
)
def test_what_holds_no_secret_is_shown_as_it_is(line):
    assert Hiding(knows_values=False).line(line) == line


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("curl -H 'Authorization: Bearer abcdef' x", "curl -H 'Authorization: ***' x"),
        ("curl -u ada:hunter22 x", "curl -u *** x"),
        ("curl https://h/3f9c1a2e-77b0-4c1d/fail?n=1", "curl https://h/***/fail?n=1"),
        ("ssh --cmd 'API_KEY=abcdefg ./x'", "ssh --cmd 'API_KEY=*** ./x'"),
    ],
)
def test_only_the_secret_of_a_line_is_hidden(line, shown):
    assert Hiding(knows_values=False).line(line) == shown


def test_a_difference_hides_the_value_of_a_variable_that_has_not_changed(inside, tmp_path):
    secret = "opensesame"
    inside(
        "schedule", "set", "s", "@daily", f"--env=API_TOKEN={secret}", "--", "push", secret, "v1"
    )
    (tmp_path / "new.toml").write_text(inside("config").out.replace('"v1"', '"v2"'))
    shown = inside("apply", "new.toml").out
    assert ("v2" in shown, secret in shown) == (True, False)
