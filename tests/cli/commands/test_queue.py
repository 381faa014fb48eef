def test_options_are_inherited_replaced_and_unset(inside, reliq):
    inside("defaults", "set", "--retries", 3, "--timeout", "1m", "--retry-on", "net:*")
    options = "--handler ./send.sh --retries 4 --delays 1s,1m --retry-on a --retry-on b"
    inside("queue", "set", "q", *options.split())
    inside("queue", "set", "q", "--retry-on", "c", "--jitter", 0)
    shown = inside.json("queue", "show", "q")
    names = ("retries", "timeout", "retry_on", "jitter", "backoff")
    assert [(shown["policy"][name], shown["sources"][name]) for name in names] == [
        (4, "queue"),
        (60, "defaults"),
        (["c"], "queue"),
        (0, "queue"),
        ("exponential", "built-in"),
    ]
    assert [retry["elapsed"] for retry in shown["timetable"]] == [1, 61, 121, 181]
    inside("queue", "set", "q", "--unset", "retries", "--unset", "retry-on")
    report = " ".join(inside("queue", "show", "q").out.split())
    for part in ("retries defaults 3", "retry-on defaults net:*", f"in {reliq.folder}"):
        assert part in report
    assert report.endswith("1 1s 1s 2-3 1m each 2m1s Then it is dead, after 4 attempts.")
    inside("defaults", "set", "--unset", "timeout", "--retries", "forever")
    assert inside.json("defaults", "show")["policy"]["timeout"] is None
    assert "And so on for ever" in inside("defaults", "show").out
    inside("queue", "show", "unknown", status=3)


def test_pause_and_resume(inside, reliq):
    reliq.store.enqueue("q", "x")
    inside("queue", "pause", "q")
    assert "no queue 'typo'" in inside("queue", "pause", "typo", "--for", "1h").err
    listed = inside.json("queue", "list")
    assert [(q["name"], q["paused"], bool(q["paused_until"])) for q in listed] == [
        ("q", True, False),
        ("typo", True, True),
    ]
    assert "ends in" in inside("queue", "list").out
    inside("receive", "q", status=3)
    inside("queue", "resume", "q")
    inside("receive", "q")
    inside("queue", "resume", "unknown", status=3)


def test_dead_to_warns_while_nobody_would_hear(inside, reliq):
    assert "'alerts' has no handler" in inside("queue", "set", "q", "--dead-to", "alerts").err
    reliq.store.set_queue("alerts", handler="./page.sh")
    assert inside("defaults", "set", "--dead-to", "alerts").err == ""


def test_defaults_that_would_kill_a_queues_messages_are_refused(inside):
    inside("queue", "set", "hooks", "--handler", "https://example.com/hook")
    assert "'hooks'" in inside("defaults", "set", "--delivery", "exactly-once", status=2).err
    assert inside.json("defaults", "show")["policy"]["delivery"] == "at-least-once"
    inside("queue", "set", "hooks", "--delivery", "at-least-once")
    inside("defaults", "set", "--delivery", "exactly-once")


def test_a_message_with_an_unheard_dead_to_warns_too(inside):
    for call in ("enqueue q x {}", "run --later {} -- true", "once t --later {} -- true"):
        assert "'alerts' has no handler" in inside(*call.format("--dead-to alerts").split()).err


def test_a_more_specific_backoff_wins_over_inherited_delays(inside):
    inside("defaults", "set", "--delays", "1h", "--jitter", 0, "--retries", 2)
    inside("queue", "set", "inherits", "--timeout", "1m")
    inside("queue", "set", "own", "--interval", "1s")
    inherits, own = (inside.json("queue", "show", name) for name in ("inherits", "own"))
    assert [retry["elapsed"] for retry in inherits["timetable"]] == [3600, 7200]
    assert [retry["elapsed"] for retry in own["timetable"]] == [1, 3]
    assert own["sources"]["delays"] == "built-in"


def test_the_store_may_be_named_between_a_family_and_its_verb(inside, reliq):
    other = reliq.folder / "other.db"
    inside("queue", "--db", other, "set", "elsewhere")
    assert inside("--db", other, "queue", "list", "--format", "ids").out == "elsewhere\n"
