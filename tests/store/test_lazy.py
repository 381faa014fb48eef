import ast
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest

from reliq_store import lazy

ROOT = Path(__file__).parents[2]


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "slow_to_load.py"
    sys.modules.pop("slow_to_load", None)


def test_threads_that_race_to_load_a_module_all_get_the_whole_of_it(module):
    module.write_text("import time\ntime.sleep(0.05)\nANSWER = 42\n")
    with lazy.imports():
        import slow_to_load
    assert "slow_to_load" not in sys.modules
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: slow_to_load.ANSWER, range(4))) == [42] * 4


def test_a_load_that_failed_is_tried_again(module):
    module.write_text(f"ANSWER = open({str(module) + '.txt'!r}).close() or 42\n")
    with lazy.imports():
        import slow_to_load
    with pytest.raises(FileNotFoundError):
        _ = slow_to_load.ANSWER
    Path(f"{module}.txt").touch()
    assert slow_to_load.ANSWER == 42


def test_every_lazy_name_in_the_source_is_a_module():
    """mypy would accept a function there, which then fails only when it is first called."""
    names = [
        f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name
        for path in [*ROOT.glob("cli/**/*.py"), *ROOT.glob("store/**/*.py")]
        if "with lazy.imports():" in (text := path.read_text())
        for block in ast.parse(text).body
        if isinstance(block, ast.With)
        for statement in block.body
        for alias in statement.names
    ]
    assert names
    assert [name for name in names if not find_spec(name)] == []


def test_another_threads_imports_are_untouched_by_a_block():
    with ThreadPoolExecutor(1) as pool, lazy.imports():
        assert pool.submit("я".encode, "mac-cyrillic").result() == b"\xdf"
