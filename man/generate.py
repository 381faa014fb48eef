"""Rewrites man1/ from the commands' declarations: `make man`."""

from pathlib import Path

from reliq_cli.arguments.manual import pages
from reliq_cli.commands import chapters

folder = Path(__file__).with_name("man1")
for stale in folder.iterdir():
    stale.unlink()
for name, text in pages(chapters()).items():
    (folder / name).write_text(text, encoding="utf-8")
