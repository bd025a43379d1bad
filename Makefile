PYTHON ?= python3
BIN := .venv/bin
SOURCE := __init__.py app.py cli.py commands components model pages workspace

COMMA := ,
MINIMUM_PYTHON := $(shell cat .python-version)
PRINT_INTERPRETER := -c 'import os, sys; print(os.path.realpath(sys.base_prefix), sys.version)'

.PHONY: run test lint browser check-python

run: .venv/installed
	$(BIN)/monro serve $(ARGS)

test: .venv/installed-dev browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# mypy cannot follow an editable install, so it reads the source through a link named after the package.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typed && ln -sfn ../.. build/typed/monro
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml $(addprefix monro/,$(SOURCE))

# The tests use the system's Chromium; where apt cannot install it, Playwright's own.
browser: .venv/installed-dev
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then \
		apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends chromium; \
	else $(BIN)/playwright install chromium; fi

check-python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < ($(subst .,$(COMMA),$(MINIMUM_PYTHON))))' 2>/dev/null || { \
		echo "Monro requires Python $(MINIMUM_PYTHON) or later, but $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo missing)." >&2; \
		echo "Install it, and run: make PYTHON=python$(MINIMUM_PYTHON) $(MAKECMDGOALS)" >&2; exit 1; }

# Recreate .venv if it is missing, broken, or was created by another interpreter.
.venv/pyvenv.cfg: check-python
	@if [ "$$($(BIN)/python $(PRINT_INTERPRETER) 2>/dev/null)" != "$$($(PYTHON) $(PRINT_INTERPRETER))" ]; then \
		echo "Creating .venv with $$($(PYTHON) -V)"; $(PYTHON) -m venv --clear .venv; fi

.venv/installed: pyproject.toml requirements.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
