"""The manual is true: its examples run, its links resolve, and its man pages are current."""

import re
import shlex
from pathlib import Path

import pytest

from reliq_cli.arguments import manual, overview
from reliq_cli.commands import chapters
from reliq_store.opening import open_database
from support.contents import exported, imported

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "man").glob("*.md"))]


def shell_examples(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if shell_examples(p)], ids=lambda p: p.name)
def test_the_examples_of_a_page_run_and_their_store_can_be_moved(reliq, quick_stores, page):
    script = ["set -eu", *shell_examples(page), 'echo; echo "$RELIQ_DB"']
    location = reliq.shell("\n".join(script)).out.splitlines()[-1]
    with open_database(location, create=False) as database:
        imported(str(reliq.folder / "moved.db"), exported(database))


def test_the_demo_runs(reliq):
    shown = reliq.shell(f"sh {shlex.quote(str(ROOT / 'examples/demo.sh'))}").out
    assert "Dear customer, your parcel is on its way.\n" in shown.split("$ cat outbox")[1]
    assert shown.count("\nadding the index\n") == 1
    assert shown.count("\nbuilding\n") == shown.count("\npublished v42\n") == 1


def anchors(page):
    """Those that GitHub gives the page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_page_that_the_project_names_exists():
    files = [p for top in ("cli", "store", "examples") for p in (ROOT / top).rglob("*")]
    files = [p for p in files if p.is_file() and "__pycache__" not in p.parts]
    text = b"\n".join(path.read_bytes() for path in [*files, *PAGES, ROOT / "Makefile"])
    named = {name.decode() for name in re.findall(rb"\bman/([\w-]+\.md)", text)}
    assert named == {page.name for page in PAGES[1:]}


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(man/{page.name})" not in readme] == []


def test_man_pages_are_current():
    on_disk = {page.name: page.read_text() for page in (ROOT / "man/man1").iterdir()}
    assert on_disk == manual.pages(chapters()), "run make man"


def test_the_manual_has_every_exit_code():
    conventions = (ROOT / "man/conventions.md").read_text()
    assert [code for code in overview.EXIT_CODES if f"| {code} |" not in conventions] == []
