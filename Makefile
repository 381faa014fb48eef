# Each target does its own set-up: it needs only python3 and make.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start reliq thousands of times, and each start would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: check test lint demo demo-console man torture fuzz bench bench-postgres bench-scale bench-environment clean

check: lint
	$(BIN)/pytest -n 3 --dist worksteal -q -m 'not slow'

test: $(VENV)/.installed
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal -q

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.installed
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

demo-console: $(VENV)/.installed
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo-console.sh

man: $(VENV)/.installed
	$(BIN)/python man/generate.py

torture: $(VENV)/.installed
	PYTHONPATH=tests $(BIN)/python -m torture

fuzz: $(VENV)/.installed
	PYTHONPATH=tests $(BIN)/python -m fuzz $(PARSERS)

bench: bench-environment
	PYTHONPATH=tests .venv-bench/bin/python -m bench $(ROWS)

bench-postgres: bench-environment
	.venv-bench/bin/python tests/bench/postgres.py

bench-scale: bench-environment
	PYTHONPATH=tests .venv-bench/bin/python -m bench.scale

# A real install, made afresh each time, as an editable one starts up differently.
bench-environment:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q -r tests/bench/requirements.txt '.[all]'

clean:
	rm -rf .venv .venv-bench .hypothesis .*_cache dist

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e '.[dev,all]'
	touch $@
