"""Saved variables."""

import subprocess

from bench.measuring import BIN, Result, verdict


def sharing(run):
    path, count = run.new_path(), run.scaled(10_000)
    loop = 'for i in $(seq "$1"); do "$2" --db "$3" run --later -- true "$i"; done'
    argv = ["env", "-u", "CI", "bash", "-ec", loop, "bash", str(count), BIN / "reliq", path]
    subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    files = len(list(path.parent.glob("*-variables-*/[0-9a-f]*")))
    yield Result(
        f"Files of variables for {count:,} calls of `run --later` from one shell",
        f"{files:,}",
        target="1",
        met=verdict(files == 1),
    )
