import json

import pytest

from reliq_store.model.stderr import error_of, last_error_line, masked


@pytest.mark.parametrize(
    "stderr",
    [
        b"first\nno quota\n\n",
        b"\x1b[1;31mno quota\n\x1b(B\x1b[m",
        b"no \x1b]8;;http://localhost/\x1b\\quota\x1b]8;;\x07\r\n",
        b"10%\r20%\r\x1b[Kno quota",
    ],
)
def test_the_last_line_is_what_a_terminal_would_show(stderr):
    assert last_error_line(stderr) == "no quota"


@pytest.mark.parametrize(
    "report",
    [
        "@\n}\n---\n",
        "@\n[SQL: INSERT INTO t\nVALUES (1)]\n[parameters: ()]\n(Background on this error at: x)",
        "@\nname\n  Field required\n    For further information visit x\n",
        "@\nDETAIL:  Key (id)=(1) already exists.\n",
        "@\n\tat a.B.c(B.java:1)\n\t... 3 more\n",
        "@\n\tfrom a.rb:3:in 'b'\n",
        "@\n\ngoroutine 1 [running]:\nmain.main()\n\t/a/b.go:5 +0x1d\nexit status 2\n",
        "@\nnote: run with `RUST_BACKTRACE=1` environment variable to display a backtrace\n",
        "@\nmake[1]: *** [Makefile:2: all] Error 1\nmake[1]: Leaving directory '/a'\n",
        "@\nTry 'cp --help' for more information.\n",
        "@\n<!DOCTYPE html>\n<html>\np { color: red }\n</html>\n",
        "an error that it got over\n    at a.js:1\n@\n",
        "Errors:\n  @\n",
    ],
)
def test_the_line_is_the_cause_and_not_what_follows_it(report):
    assert last_error_line(f"starting\n{report}".replace("@", "no quota").encode()) == "no quota"


def test_json_over_several_lines_gives_the_fields_that_tell():
    body = {"error": {"code": 402, "message": "no quota", "args": [1]}, "trace": "abc"}
    assert error_of(json.dumps(body, indent=2).encode()) == '"code": 402, "message": "no quota"'
    assert error_of(json.dumps({"oops": "no quota"}, indent=2).encode()) == '"oops": "no quota"'


def test_a_footer_stands_if_there_is_nothing_else():
    assert last_error_line(b"\n---\nAborted\n") == "Aborted"


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("order 17 took 1.25s at 10.0.0.1:5432", "order # took #s at #:#"),
        ("job 123e4567-e89b-12d3-a456-426614174000 at 0x7f3a", "job # at #"),
        ("no commit deadbeef, 9fceb02 or cus_Nf4frFe7Uf", "no commit #, # or cus_#"),
        ("order 404: HTTP 404, HTTP/1.1 503", "order #: HTTP 404, HTTP/1.1 503"),
        ("HTTP Error 429 after 3 tries", "HTTP Error 429 after # tries"),
        ('{"status": 422, "id": 7} status_code=500', '{"status": 422, "id": #} status_code=500'),
        ("curl: (22) returned error: 503", "curl: (#) returned error: 503"),
        ("KeyError: 17, error: 10.0.0.1, code 9fceb02", "KeyError: #, error: #, code #"),
        ("to ann@example.org at <https://a.example/b?c=d>.", "to # at <#>."),
        ("at [::1]:80, fe80::a1%lo, 2001:db8:0:0:0:0:a:b", "at #:#, #%lo, #"),
        ("Could not resolve host: db.example", "Could not resolve host: #"),
        ("std::bad_alloc in Face::add, a.py", "std::bad_alloc in Face::add, a.py"),
        ("Base64Error:  a decade\tfaded", "Base#Error: a decade faded"),
    ],
)
def test_numbers_and_ids_are_masked(line, error):
    assert masked(line) == masked(error) == error


@pytest.mark.parametrize(
    "remark",
    [
        "waiting for approval: Ship?\nreliq: answer with: reliq approve 1 (or reject)",
        "another person can answer with: reliq approve 1 (or reject)",
        "'ask' was approved by alice",
        "step 'a' is already done; skipped; its script has changed",
        "step 'a' runs again, as what it --creates is gone",
        "task seed is already done, at version 1",
        "lock 'db' is held by message 1; waiting for it",
        "resuming the queue map/z in r.db\nreliq: skipped 2 items that had already succeeded",
        "starting 'a' as message 1 in r.db",
        "attempt 1 of 4 failed with exit:1; retrying in 1s",
    ],
)
def test_a_remark_of_reliqs_is_no_cause(remark):
    assert last_error_line(f"reliq: {remark}\n".encode()) == ""
    assert last_error_line(f"no quota\nreliq: {remark}\n".encode()) == "no quota"


@pytest.mark.parametrize(
    "error", ["reliq: 'ask' was rejected by bob", "reliq: lock 'db' is held by x; try again later"]
)
def test_an_error_of_reliqs_is_a_cause(error):
    assert last_error_line(f"reliq: waiting for approval: Ship?\n{error}\n".encode()) == error


@pytest.mark.parametrize("totals", ["=== 1 failed, 2 passed in 0.12s ===", "1 failed in 0.12s"])
def test_the_test_that_failed_tells_more_than_pytests_totals(totals):
    failed = "FAILED t.py::test_login - assert 0"
    assert last_error_line(f"{failed}\n{totals}\n".encode()) == failed
