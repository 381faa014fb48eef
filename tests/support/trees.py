"""A command with a child of its own, for seeing that a whole process group dies."""

from pathlib import Path

from support.command import is_alive, wait_until

TREE = "sleep 600 & echo $$ $! > pids.new; mv pids.new pids; wait"
STUBBORN_TREE = f"trap '' TERM; {TREE}"


def wait_for_tree(reliq):
    """Returns its pids."""
    path = reliq.folder / "pids"
    wait_until(path.exists)
    pids = path.read_text().split()
    path.unlink()
    return pids


def wait_for_death(pids):
    wait_until(lambda: not any(map(is_alive, pids)))


def children(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
