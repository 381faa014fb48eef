"""A command that runs later has its caller's variables."""

import shutil

import pytest

SHOW = ("--", "sh", "-c", 'echo "${A-unset} ${B-unset}" >> seen')
FAIL_ONCE = ("--", "sh", "-c", 'test -e failed || { touch failed; exit 1; }; echo "$A $B" >> seen')
CALLERS, WORKERS = {"A": "caller's"}, {"A": "worker's", "B": "worker's"}
SCRIPT = """export A=script
            reliq step one --undo 'echo "$A ${B-unset}" >> seen' -- true
            false"""


def seen(reliq):
    return (reliq.folder / "seen").read_text().splitlines()


def saved(reliq):
    return list(reliq.folder.glob("**/*-variables-*/[0-9a-f]*"))


def lose_variables(reliq):
    shutil.rmtree(saved(reliq)[0].parent)


def test_every_way_to_run_later(reliq_on_each):
    reliq = reliq_on_each
    reliq("run", "--interval", 0, *FAIL_ONCE, env=CALLERS)
    reliq("run", "--later", *SHOW, env=CALLERS)
    reliq("once", "task", "--later", *SHOW, env=CALLERS)
    assert len(saved(reliq)) == 1
    reliq("worker", "--drain", env=WORKERS)
    (reliq.folder / "failed").unlink()
    reliq("retry", "--name", "n", "--retries", 0, *FAIL_ONCE, env=CALLERS, status=1)
    reliq("replay", 4, "--run", env=WORKERS)
    assert seen(reliq) == ["caller's worker's"] * 4
    reliq("prune", "--all")
    assert saved(reliq) == []


def test_a_success_leaves_no_file(reliq):
    reliq("run", "--", "true")
    assert saved(reliq) == []


def test_an_undo_has_what_its_script_exported(reliq_on_each):
    reliq = reliq_on_each
    options = ("--retries", 0, "--undo-on-death", "--env", "A=given")
    reliq("retry", *options, "--", "sh", "-c", SCRIPT, status=1)
    assert seen(reliq) == ["script unset"]
    reliq("prune", "--all")
    assert saved(reliq) == []


def test_a_compensation_has_them_too(reliq):
    script = """export A=script; reliq run --on-rollback -- sh -c 'echo $A > seen'; false"""
    reliq("atomic", "--", "sh", "-c", script, status=1)
    assert seen(reliq) == ["script"]


@pytest.mark.parametrize("option", ["--worker-env", "--any-host"])
def test_doing_without_them(reliq, option):
    reliq("run", "--later", option, "--env", "B=given", *SHOW, env=CALLERS)
    assert saved(reliq) == []
    reliq("worker", "--drain", env=WORKERS)
    assert seen(reliq) == ["worker's given"]


def test_a_schedule_keeps_only_what_it_is_given(reliq):
    reliq("schedule", "set", "s", "@yearly", *SHOW, env=CALLERS)
    reliq("schedule", "run", "s", env=CALLERS)
    reliq("worker", "--drain")
    assert (seen(reliq), saved(reliq)) == (["unset unset"], [])


def test_a_command_whose_variables_are_gone_does_not_start(reliq_on_each):
    reliq = reliq_on_each
    reliq("run", "--later", "--retries", 0, *SHOW, env=CALLERS)
    lose_variables(reliq)
    assert "replay 1 --worker-env" in str(reliq.json("doctor"))
    assert "replay --worker-env" in reliq("worker", "--drain", env=WORKERS).err
    assert reliq.json("inspect", 1)["fault"] == "config"
    assert not (reliq.folder / "seen").exists()
    reliq("replay", 1, "--worker-env", "--run", env=WORKERS)
    assert seen(reliq) == ["worker's worker's"]


def test_an_undo_can_do_without_variables_that_are_gone(reliq):
    reliq("retry", "--name", "n", "--retries", 0, "--", "sh", "-c", SCRIPT, status=1)
    lose_variables(reliq)
    assert "cancel 1 --undo --worker-env" in str(reliq.json("doctor"))
    reliq("cancel", 1, "--undo", "--worker-env", env=WORKERS)
    assert seen(reliq) == ["worker's worker's"]


def test_a_named_call_keeps_only_its_latest_variables(reliq):
    for value in ("one", "two"):
        reliq("retry", "--name", "n", "--retries", 0, "--", "false", env={"A": value}, status=1)
    [file] = saved(reliq)
    assert b"A=two\0" in file.read_bytes()


def test_which_value_wins(reliq):
    """Only a path that belongs to a session yields, and no variable of the caller's attempt."""
    (reliq.folder / "env").write_text("FILED=file\n")
    names = ["SSH_AUTH_SOCK", "TMPDIR", "OUT", "FILED", "RELIQ_TASK", "ODD"]
    callers = dict.fromkeys(names, "/gone") | {"TMPDIR": str(reliq.folder), "ODD": "a=\n\udcff"}
    show = 'printf "%s|" ' + " ".join(f'"${name}"' for name in names) + " > seen"
    reliq("run", "--later", "--env-file", "env", "--", "sh", "-c", show, env=callers)
    reliq("worker", "--drain", env=dict.fromkeys(names, "/w"))
    expected = f"/w|{reliq.folder}|/gone|file|/w|a=\n".encode() + b"\xff|"
    assert (reliq.folder / "seen").read_bytes() == expected


@pytest.mark.parametrize("given", ["unset", "C", "C.UTF-8"])
def test_the_locale_that_python_chose_reaches_no_command(reliq, given):
    script = f"""unset LC_ALL LC_CTYPE; export LANG=C {f"LC_CTYPE={given}" * (given != "unset")}
                 show='echo ${{LC_CTYPE-unset}} >> seen'
                 reliq retry -- sh -c "$show"
                 reliq once t --later -- sh -c "$show"
                 reliq worker --drain"""
    reliq.shell(script)
    assert seen(reliq) == [given] * 2


def test_an_imported_command_uses_the_files_of_its_original(reliq_on_each, tmp_path):
    reliq, copy = reliq_on_each, ("--db", tmp_path / "elsewhere/copy.db")
    reliq("run", "--later", *SHOW, env=CALLERS)
    reliq("import", *copy, "-", input=reliq("export", "-").stdout)
    reliq("worker", *copy, "--drain")
    reliq("prune", *copy, "--all")
    reliq("worker", "--drain")
    assert seen(reliq) == ["caller's unset"] * 2


def test_kept_input_is_saved_like_them(reliq):
    reliq.shell("printf 'hunter%s' 2 | reliq run --later --worker-env -- sh -c 'cat > seen'")
    assert b"hunter2" not in reliq("export", "-").stdout
    assert str(saved(reliq)[0]) in reliq("inspect", 1).out
    reliq("worker", "--drain")
    assert seen(reliq) == ["hunter2"]
    lose_variables(reliq)
    reliq("replay", 1, "--force", "--worker-env", "--run", status=1)
    assert (reliq.json("inspect", 1)["fault"], seen(reliq)) == ("config", ["hunter2"])


def test_they_are_found_beside_a_store_that_was_renamed(reliq):
    reliq.shell("""
        TARGET=staging reliq --db a.db run --later printenv TARGET
        for part in a.db*; do mv "$part" "b${part#a}"; done
        reliq --db b.db worker --drain""")
    assert reliq("--db", "b.db", "output", 1).out == "staging\n"
