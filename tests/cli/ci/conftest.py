"""A stand-in for GitHub's runner: its files, and how it reads a log."""

import re
from itertools import count

import pytest

FILES = ("OUTPUT", "ENV", "PATH", "STEP_SUMMARY")
COMMANDS = "(group|endgroup|warning|error|notice)"


def commands_in(log):
    """As `ActionCommand.cs` finds them: `::` at a line's start, or else `##[` anywhere."""
    found = []
    for line in re.split("\r\n|\r|\n", log):
        new = re.match(rf"::{COMMANDS}(?: .*?)?::(.*)", line.lstrip())
        if match := new or re.search(rf"##\[{COMMANDS}(?: .*?)?\](.*)", line):
            text = match[2].replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%")
            found.append((match[1], text))
    return found


class GitHub:
    def __init__(self, reliq):
        self.reliq, self._jobs = reliq, count()

    def new_files(self):
        folder = self.reliq.folder / f"runner-{next(self._jobs)}"
        folder.mkdir()
        for name in FILES:
            (folder / name).touch()
        env = {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": "7", "TMPDIR": str(folder)}
        return folder, env | {f"GITHUB_{name}": str(folder / name) for name in FILES}

    def run(self, line, *, env=None, **options):
        """One step of a workflow, with files of its own."""
        folder, own = self.new_files()
        done = self.reliq.shell(f"{line}\nexit $?", env=own | (env or {}), **options)
        done.commands = commands_in(done.out) + commands_in(done.err)
        done.notes = [each for each in done.commands if "group" not in each[0]]
        done.files = {name: (folder / name).read_bytes() for name in FILES}
        done.summary = done.files["STEP_SUMMARY"].decode()
        done.rows = [re.split(r"(?<!\\)\|", row)[1:-1] for row in done.summary.split("\n")]
        done.rows = [[cell.strip() for cell in row] for row in done.rows if row][2:]
        done.litter = [path.name for path in folder.glob("reliq-*") if not path.is_dir()]
        return done


@pytest.fixture
def github(reliq):
    return GitHub(reliq)


@pytest.fixture
def github_on_each(reliq_on_each):
    return GitHub(reliq_on_each)


@pytest.fixture
def flaky(tmp_path):
    """`./flaky NAME` fails the first time that it is given that name."""
    path = tmp_path / "flaky"
    path.write_text(
        '#!/bin/sh\n[ -e "seen-$1" ] && exit\n: > "seen-$1"; echo "reset by $1" >&2; exit 7\n'
    )
    path.chmod(0o755)
