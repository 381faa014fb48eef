import os
import subprocess

import pytest

from reliq_cli.process.environment import read_env_file
from reliq_store.model.errors import InvalidInput

CLEAN = "# a note\nA=1\n\nexport B='two words'\nC = \"$A;=#\"\nD=\nE=é\n".encode()


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "env").write_bytes(data)
        return read_env_file(str(tmp_path / "env"))

    return read


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b" \t\n\n  "),
        CLEAN.rstrip(),
    ],
)
def test_a_messy_file_reads_as_the_clean_one(read, data):
    assert read(data) == {"A": "1", "B": "two words", "C": "$A;=#", "D": "", "E": "é"}


@pytest.mark.parametrize(
    "value",
    ["1 # note", "1\t#", " # note", "a#b", "#a", '"x" # "note"', "'a # b' # it's", '"a #b"', "''"],
)
def test_a_comment_starts_where_it_does_in_sh(read, tmp_path, value):
    found = read(f"A={value}\n".encode())["A"]
    script = f'. {tmp_path}/env; printf %s "$A"'
    assert found == subprocess.check_output(["sh", "-c", script], text=True)


def test_a_value_in_another_encoding_keeps_its_bytes(read):
    assert os.fsencode(read(b"A=caf\xe9")["A"]) == b"caf\xe9"


@pytest.mark.parametrize(
    "line",
    [b"hunter2", b"1A=hunter2", b'A="hunter2', b"A='hunter2' x", b"A=" + b" " * 900_000 + b"\0"],
    ids=["no name", "bad name", "open quote", "after the quote", "NUL"],
)
def test_a_bad_line_is_named_but_not_repeated(read, line):
    with pytest.raises(InvalidInput, match="line 2 of") as refusal:
        read(b"OK=1\n" + line + b"\n")
    assert "hunter2" not in str(refusal.value)


def test_what_is_no_env_file_is_refused(read, tmp_path):
    with pytest.raises(InvalidInput, match="UTF-8"):
        read("A=1\n".encode("utf-16"))
    os.mkfifo(tmp_path / "pipe")
    for path, cause in [(tmp_path / "pipe", "a pipe"), (tmp_path, "read"), ("/dev/zero", "1 MiB")]:
        with pytest.raises(InvalidInput, match=cause):
            read_env_file(str(path))
