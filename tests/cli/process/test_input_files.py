"""What `--input` compares."""

import os

import pytest

from reliq_cli.process import input_files
from reliq_store import InvalidInput
from reliq_store.model.fingerprints import Fingerprint


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src/deep").mkdir(parents=True)
    for name in ("src/a.c", "src/.hidden.c", "src/deep/b.c", "src/deep/[c].h"):
        (tmp_path / name).write_text(name)
    return tmp_path


def digests(*patterns):
    return input_files.digests(patterns, "src/reliq.db")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("./src/", ".hidden.c a.c deep/[c].h deep/b.c"),
        ("src/*.c", "a.c"),
        ("**/*.c", "a.c deep/b.c"),
        ("src/deep/[c].h", "deep/[c].h"),
        ("s?c/d*", "deep/[c].h deep/b.c"),
    ],
)
def test_files_folders_and_globs(tree, pattern, found):
    (tree / "src/reliq.db-wal").touch()
    assert sorted(digests(pattern)) == [f"src/{name}" for name in found.split()]


def test_only_contents_and_names_count(tree):
    def change():
        return Fingerprint(inputs=digests("src")).changes_since(before).among("inputs")

    before = Fingerprint(inputs=digests("src"))
    os.utime("src/a.c", (0, 0))
    assert change() is None
    os.rename("src/a.c", "src/z.c")
    assert change() == "its input 'src/a.c' is gone (and 1 more)"


def test_a_large_folder_has_one_digest(tree):
    for number in range(1001):
        (tree / f"src/{number}").touch()
    before = digests("src")
    (tree / "src/500").write_text("x")
    assert list(before) == ["src"]
    assert before != digests("src")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "FIFO"),
        (lambda path: os.symlink(os.devnull, path), "device"),
        (lambda path: os.symlink("odd", path), "symbolic links"),
        (lambda path: os.symlink("..", path), "loop of symbolic links"),
    ],
)
def test_what_cannot_be_compared_is_refused_unless_a_glob_leaves_it_out(make, cause):
    make("src/deep/odd")
    with pytest.raises(InvalidInput, match=f"'src/deep/odd' .*{cause}"):
        digests("src")
    assert len(digests("**/*.c")) == 2


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_an_unreadable_file_is_refused(tree):
    (tree / "src/a.c").chmod(0)
    with pytest.raises(InvalidInput, match="can't be read"):
        digests("src")


@pytest.mark.parametrize(
    "words",
    [
        "retry --name n --input nothing* true",
        "retry --input src true",
        "once t --input nothing -- true",
        "once t --input src --version 2 -- true",
        "map --name n --input nothing --file src/a.c true",
        "map --redo x true",
        "map --step s --file src/a.c true",
    ],
)
def test_a_bad_call_exits_2_with_one_line(inside, words):
    assert inside(*words.split(), status=2).err.count("\n") == 1
