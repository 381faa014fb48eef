import pytest

from reliq_store.model.stderr import last_error_line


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
