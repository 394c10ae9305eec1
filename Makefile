PYTHON ?= python3
VAULT ?= examples/vault
QUERY ?= how do I keep my starter alive on holiday
# TORCH=cpu takes torch from PyTorch's own index, which spares Linux several GB of CUDA libraries.
TORCH ?=

BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo install test quick lint types constraints

demo: install
	$(BIN)/brain reindex --vault "$(VAULT)"
	$(BIN)/brain search --vault "$(VAULT)" --limit 3 "$(QUERY)"

install: .venv/installed

test: lint types
	$(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4

quick: .venv/developed
	$(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4 -m "not slow"

lint: .venv/developed
	$(BIN)/lint-imports --no-logo
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/developed
	$(BIN)/mypy

constraints: .venv/developed
	{ head -1 constraints.txt; $(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.new
	mv constraints.new constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch $(if $(filter cpu,$(TORCH)),--index-url https://download.pytorch.org/whl/cpu --no-deps)
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q brain indexer
	touch $@

.venv/developed: .venv/installed
	$(INSTALL) --editable ".[dev,media]"
	touch $@
