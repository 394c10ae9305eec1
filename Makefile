PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VAULT ?= examples/vault
QUERY ?= how do I keep my sourdough alive on holiday
# On Linux, PyPI's torch brings several GB of CUDA libraries, so the CPU build comes from PyTorch's own index.
# TORCH=pypi takes that larger one, for a GPU.
TORCH ?= cpu
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Python compiles a module when it is first imported, and most of torch and its kin never are.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
TOUCH = $(BIN)/python -c "import pathlib; pathlib.Path('$@').touch()"

# Many tests wait on a child process or a browser, so even two cores keep three workers busy.
WORKERS ?= 3
PYTEST := $(BIN)/python -m pytest --quiet --numprocesses $(WORKERS) --dist worksteal

.PHONY: demo install test quick trials lint types portable constraints bundle

demo: install
	$(BIN)/brain reindex --vault "$(VAULT)"
	$(BIN)/brain search --vault "$(VAULT)" --limit 3 "$(QUERY)"

install: .venv/installed

test: lint types
	$(PYTEST) -m "not trial"

quick: .venv/developed
	$(PYTEST) -m "not trial and not slow"

trials: .venv/developed
	$(PYTEST) -m trial

lint: .venv/developed
	$(BIN)/lint-imports --no-logo
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/developed
	$(BIN)/mypy

# What one machine can check of the others: their types, and that the pins serve the oldest promised Python and macOS.
portable: .venv/developed
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --dry-run --ignore-installed --no-deps --only-binary :all: \
		--python-version 3.11.0 --platform macosx_14_0_arm64 --target .venv/unused --requirement constraints.txt

bundle:
	$(PYTHON) bundle/build.py dist/brain.mcpb

constraints: .venv/developed
	{ head -1 constraints.txt; $(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.new
	mv constraints.new constraints.txt

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c "import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit('brain needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
ifeq ($(TORCH) $(shell uname -s),cpu Linux)
	$(INSTALL) torch --no-deps --index-url $(TORCH_INDEX) --retries 0 --timeout 5 2>/dev/null \
		|| echo "The CPU build of torch cannot be had from $(TORCH_INDEX), so PyPI's larger one is installed."
endif
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q brain indexer
	$(BIN)/python -c "import brain.cli.app, brain.engine.core, brain.mcp.stdio, indexer.embedding.local, lancedb"
	$(TOUCH)

.venv/developed: .venv/installed
	$(INSTALL) --editable ".[dev,media]"
	$(TOUCH)
