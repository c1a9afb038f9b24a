# Every target makes its own environment in .venv. It needs Python 3.11 or newer, and git.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint tests/constraints.txt --editable
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint

demo: .venv/demo-ready
	$(BIN)/suitegate demo

test: .venv/test-ready
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadfile -ra

lint: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo-ready: pyproject.toml tests/constraints.txt | $(BIN)/pip
	$(INSTALL) '.[kernels]' pytest
	touch $@

.venv/test-ready: pyproject.toml tests/constraints.txt | $(BIN)/pip
	$(INSTALL) '.[kernels,server,test,lint]'
	if command -v npm >/dev/null; then bash tests/support/install_github_tools.sh; fi
	touch $@
