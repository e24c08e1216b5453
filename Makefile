# `make run` serves and `make test` tests; each first installs what it needs into .venv.
# Options go in ARGS, as in `make run ARGS="--port 9000"`.

# ONNX Runtime and NumKong have no builds for a later Python yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run install dev test lint format constraints

run: install
	exec $(BIN)/voxprint serve --show-key-command "$(BIN)/voxprint keys show" $(ARGS)

install: .venv/installed

dev: .venv/installed-dev

# The tests run side by side, so numeric threads would only get in each other's way.
test: dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Keeps the pins that still fit; ARGS=--upgrade moves them all to the newest releases.
constraints: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.14 --quiet \
		--no-annotate --custom-compile-command "make constraints" -o constraints.txt $(ARGS)

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e ".[dev,postgres]"
	@touch $@ .venv/installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info[:2] == (3, 14) or sys.exit("Voxprint needs Python 3.14. Name it, as in: make run PYTHON=python3.14")'
	$(PYTHON) -m venv .venv
