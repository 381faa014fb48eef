"""`run`, `retry`, `once` and `atomic` under an interactive shell, on a real terminal."""

import pytest

from reliq_store.features.tasks import reports as task_reports
from support.attempts import state
from support.terminal import CTRL_C, CTRL_Z, Shell

VERBS = ["run", "once t", "atomic", "retry", "retry --retry-if reset"]
ASK = 'printf "name? " > /dev/tty; read -r name < /dev/tty; echo "hello $name"'


@pytest.fixture
def shell(reliq):
    reliq.script("ask", f"echo $$ > pid; {ASK}")
    opened = Shell(reliq)
    yield opened
    opened.close()


@pytest.mark.parametrize("verb", VERBS)
def test_a_prompt_works_and_survives_ctrl_z(reliq, shell, verb):
    shell.type(f"reliq {verb} -- ./ask\n")
    shell.expect("name? ")
    shell.wait_for_lending(reliq)
    shell.type(CTRL_Z)
    shell.expect("Stopped")
    shell.expect("ready> ")
    shell.type("fg\n")
    shell.wait_for_lending(reliq)
    shell.type("Ada\n")
    shell.expect("hello Ada")
    assert shell.status() == 0


def test_retry_can_prompt_on_stdin_even_if_its_caller_ignores_the_terminals_signals(reliq, shell):
    reliq.script("ask", 'echo $$ > pid; printf "name? " >&2; read -r name; echo "hello $name"')
    shell.type("""sh -c 'trap "" TTIN TTOU; reliq retry --retries 0 --capture -- ./ask'\n""")
    shell.expect("name? ")
    shell.wait_for_lending(reliq)
    shell.type("Ada\n")
    shell.expect("hello Ada")
    assert shell.status() == 0


@pytest.mark.parametrize("verb", VERBS)
def test_ctrl_c_ends_the_command_and_the_script_around_it(reliq, shell, verb):
    reliq.script("slow", "echo started; exec sleep 600")
    shell.type(f"bash -c 'for i in 1 2; do reliq {verb} -- ./slow; touch went-on; done'\n")
    shell.expect("started")
    shell.type(CTRL_C)
    assert shell.status() == 130
    assert not (reliq.folder / "went-on").exists()


def test_ctrl_c_at_a_prompt_frees_the_task_and_cancels_a_run_whatever_the_status(reliq, shell):
    reliq.script("like-ssh", f"trap 'exit 255' INT; echo $$ > pid; {ASK}")
    for verb, status in [("once t", 255), ("run", 130)]:
        shell.type(f"reliq {verb} -- ./like-ssh\n")
        shell.expect("name? ")
        shell.wait_for_lending(reliq)
        shell.type(CTRL_C)
        assert shell.status() == status
    assert reliq.store._database.read(task_reports.report, "t").state == "interrupted"
    assert state(reliq, 1) == "cancelled"


def test_a_status_of_130_alone_does_not_end_the_script_which_gets_its_terminal_back(shell):
    shell.type("sh -c 'reliq once t -- sh -c \"exit 130\"; ./ask'\n")
    shell.expect("name? ")
    shell.type("Ada\n")
    shell.expect("hello Ada")
    assert shell.status() == 0


def test_a_prompt_that_no_shell_can_bring_forward_fails(reliq, shell):
    shell.type("(reliq run -- ./ask &)\n")
    shell.expect("signal:HUP")
    assert state(reliq, 1) == "scheduled"


def test_a_handler_has_no_terminal_so_its_prompt_fails_rather_than_hangs(reliq, shell):
    reliq.store.enqueue("q", "x")
    shell.type("reliq worker q --drain --handler 'read -r name < /dev/tty || exit 7'\n")
    shell.expect("exit:7")
    assert shell.status() == 0
    assert state(reliq, 1) == "scheduled"
