import pytest

from reliq_store.model.stderr import last_error_line, masked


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
    ("line", "error"),
    [
        ("order 17 took 1.25s at 10.0.0.1:5432", "order # took #s at #:#"),
        ("job 123e4567-e89b-12d3-a456-426614174000 at 0x7f3a", "job # at #"),
        ("no commit deadbeef, 9fceb02 or cus_Nf4frFe7Uf", "no commit #, # or cus_#"),
        ("Base64Error:  a decade\tfaded", "Base#Error: a decade faded"),
    ],
)
def test_numbers_and_ids_are_masked(line, error):
    assert masked(line) == masked(error) == error
