PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VAULT ?= examples/vault
QUERY ?= how do I keep my sourdough alive on holiday
# For `make bench`. Another vault without QUESTIONS is judged by its own links.
QUESTIONS ?= $(if $(filter examples/vault,$(VAULT)),examples/questions.csv)
MODELS ?=
# On Linux, PyPI's torch brings several GB of CUDA libraries, so the CPU build comes from PyTorch's own index.
# TORCH=pypi takes that larger one, for a GPU.
TORCH ?= cpu
# A mirror of that index, if you have one.
TORCH_INDEX ?=

BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Python compiles a module when it is first imported, and most of torch and its kin never are.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := -m installer .venv --torch $(TORCH) --torch-index "$(TORCH_INDEX)"
TOUCH = $(BIN)/python -c "import pathlib; pathlib.Path('$@').touch()"

# Many tests wait on a child process or a browser, so even two cores keep three workers busy.
WORKERS ?= 3
PYTEST := $(BIN)/python -m pytest --quiet --numprocesses $(WORKERS) --dist worksteal

# Biome and tsc check the console's JavaScript. They need Node, which nothing else does.
NODE := $(shell $(PYTHON) -c "import shutil; print(shutil.which('npm') and shutil.which('node') or '')")

.PHONY: demo bench install test quick trials lint lint-js types portable lock bundle plugin

demo: install
	$(BIN)/brain reindex --vault "$(VAULT)"
	$(BIN)/brain search --vault "$(VAULT)" --limit 3 "$(QUERY)"

bench: install
	$(BIN)/python -m benchmarks quality "$(VAULT)" $(if $(QUESTIONS),--questions "$(QUESTIONS)") $(addprefix --model ,$(MODELS))

install: .venv/installed

test: lint types
	$(PYTEST) -m "not trial"

quick: .venv/developed
	$(PYTEST) -m "not trial and not slow"

trials: .venv/developed
	$(PYTEST) -m trial

lint: .venv/developed lint-js
	$(BIN)/lint-imports --no-logo
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

ifeq ($(NODE),)
lint-js:
	@echo "Skipped Biome and tsc, which check the console's JavaScript: they need Node and npm."
else
lint-js: node_modules/.package-lock.json
	npx --no -- biome check --error-on-warnings .
	npx --no -- tsc
endif

types: .venv/developed
	$(BIN)/mypy

# What one machine can check of the others: their types, and that the lock file serves the oldest Python and macOS.
portable: .venv/developed
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/python -m pytest --quiet -m trial tests/release/test_lock.py -k "darwin and 3.11"

bundle:
	$(PYTHON) bundle/build.py dist/brain.mcpb

plugin:
	$(PYTHON) bundle/build.py dist/plugin

# An environment that is there is taken as it is, as the old lock file may not fit pyproject.toml.
lock: $(if $(wildcard .venv/developed),,.venv/developed)
	$(BIN)/python -m installer.lock

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c "import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit('brain needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.12')"
	$(PYTHON) $(INSTALL)
	$(TOUCH)

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

.venv/developed: .venv/installed
	$(BIN)/python $(INSTALL) --extra dev --extra media
	$(TOUCH)
