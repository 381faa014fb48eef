"""`ask`, `approve` and `reject`."""

from contextlib import closing

from reliq_store.reports import inspection
from support.command import wait_until
from support.terminal import Shell

ANN, BOB = {"RELIQ_ACTOR": "ann"}, {"RELIQ_ACTOR": "bob"}


def asked(reliq, count=1):
    return wait_until(lambda: len(found := reliq.store.status().questions) == count and found)


def named(reliq, text, *options):
    return reliq.start("retry", "--name", "v1", *options, "sh", "-c", text, env=ANN)


def test_another_persons_approval_wakes_a_suspended_script(reliq_on_each):
    reliq = reliq_on_each
    text = 'echo "got $(reliq ask "Ship $API_TOKEN?" --other-person --timeout 2d)"'
    reliq("run", "--later", "sh", "-c", text, env=ANN | {"API_TOKEN": "hunter2hunter2"})
    assert "not asking" in reliq("approve", 1, status=4).err
    reliq("worker", "--drain")
    assert reliq.store.get(1).state == "scheduled"
    assert [(each.text, each.not_by) for each in asked(reliq)] == [("Ship ***?", "ann")]
    assert "reliq approve 1" in reliq("status").out
    assert "another person" in reliq("approve", 1, env=ANN, status=4).err
    reliq("approve", 1, "--note", "looks right", env=BOB)
    reliq("reject", 1, status=4)
    reliq("worker", "--drain")
    assert reliq("output", 1).out == "got looks right\n"
    (step,) = reliq.json("inspect", 1)["steps"]
    assert (step["question"]["answer"], step["question"]["by"]) == ("approved", "bob")
    assert [entry.event for entry in reliq.store.log()].count("ask") == 1


def test_a_rejection_stands_for_the_retries_and_the_next_call_asks_again(reliq):
    call = named(reliq, "reliq ask Ship? --other-person", "--retries", 1, "--interval", 0)
    asked(reliq)
    reliq("reject", "v1", "--note", "not today", env=ANN)
    assert (call.communicate()[0], call.returncode) == (b"not today\n", 1)
    reliq("approve", "v1", env=BOB, status=4)
    call = named(reliq, "reliq ask Ship? --other-person")
    asked(reliq)
    reliq("approve", "v1", env=BOB)
    assert call.wait() == 0


def test_no_answer_is_kept_for_a_call_that_was_killed_or_timed_out(reliq):
    call = named(reliq, "reliq ask Ship?")
    asked(reliq)
    call.kill()
    wait_until(lambda: not reliq.store.status().questions)
    reliq("approve", "v1", status=4)
    assert named(reliq, "reliq ask Ship? --timeout 10ms", "--retries", 0).wait() == 75
    reliq("approve", "v1", status=4)


def test_an_answer_does_not_stand_for_another_question(reliq):
    reliq("run", "--later", "sh", "-c", 'reliq ask "Ship $(cat tag)?"')
    for tag in ("v1", "v2"):
        (reliq.folder / "tag").write_text(tag)
        reliq("worker", "--drain")
        assert asked(reliq)[0].text == f"Ship {tag}?"
        reliq("approve", 1)


def test_an_answer_shows_before_the_script_has_heard_it(reliq):
    call = named(reliq, "reliq ask Ship?")
    asked(reliq)

    def answer_and_explain(change):  # In one commit, so the script can't go on between them.
        query = "UPDATE reliq_steps SET question = json_set(question, '$.verdict', 'approved')"
        change.sql.run(query)
        return inspection.explain(change, change.message(1))

    assert "it was approved at 'ask'" in reliq.store._database.write(answer_and_explain)
    call.kill()
    call.wait()


def test_step_chooses_among_several(reliq):
    call = named(reliq, "reliq ask A? --name a & reliq ask B? --name b; b=$?; wait $! && exit $b")
    asked(reliq, 2)
    assert "'a'" in reliq("approve", "v1", status=4).err
    reliq("approve", "v1", "--step", "c", status=4)
    reliq("approve", "v1", "--step", "b")
    reliq("approve", "v1")
    assert call.wait() == 0


def test_the_terminal_can_answer_but_not_with_what_was_typed_before(reliq):
    reliq.script("job", "echo started; until [ -e go ]; do sleep 0.02; done; reliq ask Ship?")
    with closing(Shell(reliq)) as shell:
        shell.type("reliq retry --retries 0 --name v1 ./job\n")
        shell.expect("started")
        shell.type("y\n")
        (reliq.folder / "go").touch()
        for typed in ("perhaps", "n"):
            shell.expect("[y/n] ")
            shell.type(f"{typed}\n")
        assert shell.status() == 1
        shell.type("reliq lock db -- reliq retry --name v1 ./job\n")
        shell.expect("[y/n] ")
        shell.type("Y\n")
        assert shell.status() == 0


def test_a_background_job_leaves_the_terminal_alone(reliq):
    with closing(Shell(reliq)) as shell:
        shell.type("reliq retry --name v1 reliq ask Ship? &\n")
        shell.expect("answer with")
        shell.type("wait $!; echo ended $?\n")
        reliq("approve", "v1")
        assert "[y/n]" not in shell.expect("ended 0")


def test_a_python_handler_asks(reliq):
    (reliq.folder / "ship.py").write_text(
        "def handle(message):\n"
        "    first, second = message.ask('One?'), message.ask('Two?', '1h')\n"
        "    return f'{bool(first)} {first.by} {bool(second)} {second.note}'\n"
    )
    reliq("queue", "set", "q", "--handler", "python:ship:handle")
    message_id = reliq.store.enqueue("q", "x")
    reliq.start("worker")
    asked(reliq)
    reliq("approve", message_id, env=BOB)
    wait_until(lambda: [each.text for each in asked(reliq)] == ["Two?"])
    reliq("reject", message_id, "--note", "no")
    wait_until(lambda: reliq.store.get(message_id).state == "done")
    assert reliq("output", message_id).out.strip() == "True bob False no"


def test_an_answer_to_no_question_exits_4(inside):
    inside("enqueue", "q", "x")
    for reference in (1, 2, "v9", "9" * 30):
        assert inside("approve", reference, status=4).err.count("\n") == 1
    inside("ask", "Ship?", status=2)
    inside("ask", " ", status=2)


def test_an_approval_does_not_stand_for_steps_that_were_undone(reliq):
    text = "reliq ask Ship? && reliq step ship --undo true -- sh -c 'echo shipped >> log'"
    call = named(reliq, text, "--retries", 0)
    asked(reliq)
    reliq("approve", "v1")
    assert call.wait() == 0
    reliq("cancel", "v1", "--undo")
    assert reliq.json("inspect", 1)["steps"][0]["question"]["answer"] == "approved"
    call = named(reliq, text, "--retries", 0)
    asked(reliq)
    reliq("reject", "v1")
    assert call.wait() == 1
    assert (reliq.folder / "log").read_text() == "shipped\n"


def test_a_name_that_is_not_utf_8_can_be_imported(reliq):
    call = named(reliq, "reliq ask Ship?")
    asked(reliq)
    reliq("approve", "v1", env={"RELIQ_ACTOR": "y\udcff"})
    assert call.wait() == 0
    reliq("import", "--db", "copy.db", "-", input=reliq("export").stdout)


def test_a_secret_that_the_script_announced_is_no_part_of_its_question(reliq):
    named(reliq, 's=hunter2; echo "::add-mask::$s$s" >&2; reliq ask "Use $s$s?"')
    assert [each.text for each in asked(reliq)] == ["Use ***?"]
