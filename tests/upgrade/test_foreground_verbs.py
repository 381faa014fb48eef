"""`retry` and `map` beside a worker of the last release."""

from support.command import wait_until


def test_what_keeps_nothing_works_and_what_keeps_something_waits(old, reliq_on_each):
    new = reliq_on_each

    def is_served(body):
        old("enqueue", "mail", body)
        wait_until(lambda: (old.folder / body).exists())
        return worker.poll() is None

    old("queue", "set", "mail", "--handler", 'touch "$(cat)"')
    worker = old.start("worker", "--lease", "1s")
    assert is_served("before")
    policy = ("--retries", 1, "--interval", "0.3s", "--output-limit", "1MiB")
    command = ("--", "sh", "-c", 'echo "$1 $RELIQ_ATTEMPT"; [ $RELIQ_ATTEMPT = 2 ]', "_")
    retried = new("retry", *policy, *command, "a")
    mapped = new("map", "-k", "--rate", "100/s", *policy, *command, input="a\nb\n")
    assert (retried.out, mapped.out) == ("a 1\na 2\n", "a 2\nb 2\n")
    assert "format" not in retried.err + mapped.err
    for keeping in ("retry --record", "retry --name n", "retry -q mail", "map --name n"):
        refused = new(*keeping.split(), "--", "echo", input="a\n", status=4)
        assert (refused.out, str(worker.pid) in refused.err) == ("", True)
    assert is_served("after")
    assert [message["queue"] for message in old.json("list")] == ["mail", "mail"]
