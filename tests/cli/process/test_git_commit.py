"""The commit of a folder, beside what git itself says."""

import os
import subprocess

import pytest

from reliq_cli.process.surroundings import git_commit
from support.tools import need


def git(folder, *words):
    argv = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-C", folder, *words]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    git(folder, "commit", "--allow-empty", "-m", str(folder))
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    need("git")
    git(tmp_path, "init", "-b", "main", "repository")
    return tmp_path / "repository"


def test_it_is_what_git_says_in_every_layout(repository, tmp_path):
    assert git_commit(str(repository)) is None
    first = commit(repository)
    (deep := repository / "a" / "b").mkdir(parents=True)
    (link := tmp_path / "current").symlink_to(deep)
    assert git_commit(str(deep)) == git_commit(str(link)) == first
    git(repository, "worktree", "add", "-b", "é/main", tree := tmp_path / "tree")
    second = commit(tree)
    assert (git_commit(str(repository)), git_commit(str(tree))) == (first, second)
    git(repository, "tag", "-a", "-m", "a tag", "main")
    git(repository, "pack-refs", "--all")
    assert (git_commit(str(repository)), git_commit(str(tree))) == (first, second)
    (tree / ".git").write_text("gitdir: ../repository/.git/worktrees/tree\r\n")
    assert commit(tree) == git_commit(str(tree)) != second
    git(repository, "checkout", "--detach", second)
    assert git_commit(str(repository)) == second


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("HEAD", None),
        ("HEAD", b""),
        ("HEAD", b"\0" * 40),
        ("HEAD", b"ref: refs/heads/a\0b"),
        ("HEAD", b"ref: refs/heads/\xff"),
        ("HEAD", b"ref: refs/" + b"a" * 5000),
        ("HEAD", b"ref: refs/../ORIG_HEAD"),
        ("HEAD", os.mkfifo),
        ("HEAD", os.mkdir),
        ("refs/heads/main", b""),
        ("refs/heads/main", b"9fceb02"),
        ("refs/heads/main", b"ref: refs/heads/main"),
        ("refs/heads/main", os.mkfifo),
    ],
)
def test_a_damaged_repository_gives_no_commit(repository, tmp_path, name, damage):
    (repository / ".git/ORIG_HEAD").write_text(commit(repository))
    git(repository, "pack-refs", "--all")
    commit(repository)  # The packed ref is now stale, and so must not stand in.
    (path := repository / ".git" / name).unlink()
    if isinstance(damage, bytes):
        path.write_bytes(damage)
    elif damage:
        damage(path)
    assert git_commit(str(repository)) is None


def test_a_lost_worktree_does_not_take_the_commit_of_the_folder_above(repository):
    commit(repository)
    (inner := repository / "inner").mkdir()
    (inner / ".git").write_text("gitdir: /nowhere")
    assert git_commit(str(inner)) is None
