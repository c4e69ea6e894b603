# Each target makes the environment that it needs, in .venv. Only Python 3.11 or later is needed.
PYTHON ?= python3
BIN := .venv/bin
# Tests spend much of their time waiting on video that plays at its own pace, so three fill two cores.
JOBS ?= 3

.PHONY: demo install test lint clean

demo: .venv/.has-demo
	$(BIN)/doorward demo --once

install: .venv/.has-demo

test: .venv/.has-test
	$(BIN)/python -m pytest --numprocesses=$(JOBS) --dist=worksteal $(ARGS)

lint: .venv/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Doorward needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.has-demo .venv/.has-test: .venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@$(BIN)/python -m compileall -q agent store streams
	@touch $@
