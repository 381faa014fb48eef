import json
import os
import pty
import select

import pytest
from prometheus_client.parser import text_string_to_metric_families
from rich.cells import cell_len

from reliq_store.queue import queues
from support.command import wait_until
from support.deaths import kill

ODD_NAMES = ['a"b\\n', "x},y={", "[bold red]*", "-dash", "日本語 " * 30 + "end", "back\\"]


def read_terminal_until(terminal, text):
    seen = bytearray()

    def has_come():
        while select.select([terminal], [], [], 0)[0]:
            seen.extend(os.read(terminal, 65536))
        return text.encode() in seen

    wait_until(has_come)
    return seen.decode(errors="replace")


def test_the_screen_fits_and_its_advice_replays_just_that_fault(reliq):
    queue = "it's [m]*"
    kill(reliq.store, queue, "exit:*", b"first\n\x1b]0;title\x07[red]refused " + b"x" * 200)
    kill(reliq.store, queue, "exit:*", b"first\n\x1b]0;title\x07[red]refused " + b"x" * 200)
    kill(reliq.store, queue, "exit:7")
    kill(reliq.store, "it's more", "exit:*")
    reliq.store.enqueue_many(ODD_NAMES[4], ["x"] * 1200)
    lines = reliq("status").out.splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert all(line.isprintable() for line in lines)
    assert any("1,200" in line for line in lines)
    since, stderr, look, retry = lines[lines.index(f"2 dead in {queue}: exit:*") + 1 :][:4]
    assert "ago" in since
    assert stderr.split()[1] == "[red]refused"
    assert look.split()[1:] == ["reliq", "inspect", "2"]
    assert reliq.shell(retry.split(None, 1)[1]).out.split() == ["1", "2"]


def test_prometheus_and_json_carry_odd_names_exactly(reliq_on_each):
    reliq = reliq_on_each
    for name in ODD_NAMES:
        reliq.store.enqueue_many(name, ["x"] * len(name))
    families = text_string_to_metric_families(reliq("status", "--format", "prometheus").out)
    samples = {family.name: family.samples for family in families}
    ready = {
        sample.labels["queue"]: sample.value
        for sample in samples["reliq_messages"]
        if sample.labels["state"] == "ready"
    }
    assert ready == {name: len(name) for name in ODD_NAMES}
    assert all(sample.value > 0 for sample in samples["reliq_overdue_seconds"])
    assert {queue["name"]: queue["ready"] for queue in reliq.json("status")["queues"]} == ready


def test_check(reliq):
    assert "no store" in reliq("status", "--check", status=1).err
    assert not os.path.exists(reliq.location)
    kill(reliq.store, "a", "busy")
    reliq.store.enqueue("b", "x")
    reliq("status", "--check", "--max-dead", 1, "--max-age", "1h")
    failed = reliq("status", "--check", "--max-dead", 0, "--max-age", "1ms", status=1)
    dead, overdue = failed.err.splitlines()
    assert "1 dead message" in dead
    assert "'b'" in overdue
    unread = reliq.start("status", "--max-dead", 0)
    unread.stdout.close()
    assert unread.wait() == 1


def test_watch_waits_for_a_store_and_follows_it(reliq):
    terminal, screen = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "80", "LINES": "24"}
    watcher = reliq.start("status", "--watch", "--interval", "200ms", stdout=screen, env=env)
    assert b"no store" in watcher.stderr.readline()
    reliq.store.enqueue("[blink]slow", "x")
    reliq.store.receive("[blink]slow")
    assert "[blink]slow" in read_terminal_until(terminal, f":{os.getpid()}")
    kill(reliq.store, "mail", "exit:7", b"\x1b]0;title\x07")
    seen = read_terminal_until(terminal, "█")
    assert "1 dead" in seen
    assert "\x1b]0;" not in seen
    os.close(terminal)
    os.close(screen)


def test_watch_in_a_pipe_prints_a_json_line_each_time(reliq):
    reliq.store.enqueue("a", "x")
    watcher = reliq.start("status", "--watch", "--json", "--interval", "50ms")
    assert json.loads(watcher.stdout.readline())["totals"]["ready"] == 1
    reliq.store.enqueue("a", "y")
    wait_until(lambda: json.loads(watcher.stdout.readline())["totals"]["ready"] == 2)
    watcher.stdout.close()
    assert watcher.wait() == 0


def test_a_check_of_no_queue_fails(reliq, inside):
    reliq.store.enqueue("mail", "x")
    inside("status", "--max-dead", 0, "-q", "ma*")
    assert "'typo'" in inside("status", "--max-dead", 0, "-q", "ma*", "-q", "typo", status=1).err


def test_advice_acts_on_the_store_that_was_named(reliq_on_each, inside):
    reliq, location = reliq_on_each, reliq_on_each.location
    reliq.store.enqueue("a", "x")
    reliq.store._database.write(queues.pause, "a", None)
    advice = inside("status", "--db", location).out.splitlines()[-1].split(None, 1)[1]
    assert advice in [f["remedy"] for f in inside.json("doctor", "--db", location)["findings"]]
    reliq.shell(advice, env={"RELIQ_DB": "other.db", "URL": location})
    assert reliq.store.receive("a")


@pytest.mark.parametrize("verb", [["retry"], ["map", "--file", "items"]], ids=["retry", "map"])
def test_a_killed_call_is_named_until_it_is_made_again(reliq_on_each, verb):
    reliq = reliq_on_each
    (reliq.folder / "items").write_text("a\n")
    call = (*verb, "--name", "job", "--", reliq.script("job", "test -e fixed || exec sleep 600"))
    caller = reliq.start(*call)
    wait_until(lambda: reliq.store.count(state="running"))
    assert not reliq.store.status().queues[0].abandoned
    caller.kill()
    caller.wait()
    assert "was killed" in reliq("status").out
    (reliq.folder / "fixed").touch()
    reliq(*call)
    assert not reliq.store.status().queues[0].abandoned
