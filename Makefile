# Every target makes its own environment in .venv. It needs Python 3.11 or newer, and git.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint tests/constraints.txt --editable
export PATH := $(BIN):$(PATH)

ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
TESTS ?= -n auto --maxprocesses 8 --dist loadfile
LOWEST := $(CURDIR)/.venv-lowest

.PHONY: demo test test-lowest test-image test-runners lint

demo: .venv/demo-ready
	$(BIN)/suitegate demo

test: .venv/test-ready
	$(ONE_THREAD) $(BIN)/pytest -q -ra $(TESTS)

test-lowest: $(LOWEST)/ready
	PATH="$(LOWEST)/bin:$$PATH" $(ONE_THREAD) $(LOWEST)/bin/pytest -q -ra $(TESTS)

test-image:
	bash tests/support/check_image.sh

test-runners: .venv/test-ready
	bash tests/runners/check.sh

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

$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[kernels,server,test]'
	touch $@
