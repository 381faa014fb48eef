"""`worker --id`, and the options that go with it."""

from support.attempts import state


def test_max_messages_holds_with_id(reliq):
    reliq.store.set_queue("q", handler="true")
    first, second = reliq.store.enqueue_many("q", ["a", "b"])
    reliq("worker", "--id", first, "--id", second, "--max-messages", 1, status=1)
    assert (state(reliq, first), state(reliq, second)) == ("done", "ready")


def test_options_that_id_overrides_get_a_warning(reliq):
    reliq.store.set_queue("q", handler="true")
    message = reliq.store.enqueue("q", "a")
    log = reliq("worker", "--id", message, "--single", "--until-empty").err
    assert "--single has no effect" in log
    assert "--until-empty has no effect" in log
    assert state(reliq, message) == "done"
