# Every target makes its own environment in .venv. It needs Python 3.11 or newer, and git.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint tests/constraints.txt --editable
export PATH := $(BIN):$(PATH)

ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
TESTS ?= -n auto --maxprocesses 8 --dist loadfile
LOWEST := $(CURDIR)/.venv-lowest

# Torch and Playwright are large downloads, so each is left out when TESTS names only folders that do not use it.
may_run = $(if $(filter tests/%,$(TESTS)),$(filter tests/ tests/service tests/service/ $(1),$(TESTS)),all)
TORCH := $(if $(call may_run,tests/kernels% tests/fakes% tests/suites% tests/service/demo%),.venv/kernels-ready)
CHROMIUM := $(shell command -v chromium || command -v chromium-browser)
BROWSER := $(and $(CHROMIUM),$(call may_run,tests/service/server%),.venv/browser-ready)
BASE ?= HEAD

.PHONY: demo test test-affected test-lowest test-image test-runners lint

demo: .venv/kernels-ready
	$(BIN)/suitegate demo

test: .venv/test-ready $(TORCH) $(BROWSER)
	$(ONE_THREAD) $(BIN)/pytest -q -ra $(TESTS)

test-affected: .venv/test-ready
	$(BIN)/suitegate select --base $(BASE) --format json > .venv/plan.json
	! grep -q '"path": "tests/kernels/' .venv/plan.json || $(MAKE) .venv/test-ready $(TORCH)
	! grep -q '"path": ".*/test_dashboard.py' .venv/plan.json || $(MAKE) .venv/test-ready $(BROWSER)
	$(ONE_THREAD) $(BIN)/pytest -q -ra --affected-base $(BASE) $(TESTS)

test-lowest: $(LOWEST)/ready
	PATH="$(LOWEST)/bin:$$PATH" $(ONE_THREAD) $(LOWEST)/bin/pytest -q -ra $(TESTS)

test-image:
	bash tests/support/check_image.sh

test-runners: .venv/test-ready
	bash tests/runners/check.sh

lint: .venv/test-ready .venv/kernels-ready .venv/lint-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One extra of pyproject.toml. The demo needs pytest too.
.venv/%-ready: pyproject.toml tests/constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]' pytest
	touch $@

.venv/test-ready: pyproject.toml tests/constraints.txt | $(BIN)/pip
	$(INSTALL) '.[server,test]'
	if command -v npm >/dev/null; then bash tests/support/install_github_tools.sh; fi
	touch $@

$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[browser,kernels,server,test]'
	touch $@
