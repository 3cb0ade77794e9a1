PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint .ci/pins/dev.txt
# These run with no network but loopback, on the tools that .ci/install has fetched.
OFFLINE := test-runners test-recipes test-browser test-wheel
MARKED := $(BIN)/python -m pytest --quiet -p tests.real.no_skips

.PHONY: demo test lint docs test-shipped test-container $(OFFLINE) lint-workflows test-real test-real-container

.venv/.with-%: pyproject.toml .ci/pins/dev.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) editables hatchling
	$(INSTALL) --no-build-isolation --editable '.$(if $(filter-out base,$*),[$*])'
	touch $@

.cache/shipped/installed: .ci/install requirements.txt $(wildcard .ci/pins/*.txt .ci/pins/pip/*.txt .ci/pins/npm/*/*.json) \
		| .venv/.with-dev .venv/.with-shipped
	.ci/install
	touch $@

demo: .venv/.with-base
	$(BIN)/evalverdict demo

test: .venv/.with-dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

lint: .venv/.with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.with-dev
	$(BIN)/python -m tests.support.reference

# Two parts at a time, the longest first.
test-shipped: .cache/shipped/installed
	$(MAKE) --jobs 2 --keep-going --output-sync --no-print-directory test-container $(OFFLINE) lint-workflows

test-container: .cache/shipped/installed
	.ci/with-tools $(MARKED) -m 'container and not real'

$(OFFLINE): test-%: .cache/shipped/installed
	.ci/with-tools .ci/offline $(MARKED) -m $*

lint-workflows: .cache/shipped/installed
	.ci/with-tools .github/lint.sh

test-real: .venv/.with-dev .venv/.with-real
	$(MARKED) -s -m 'real and not container'

test-real-container: .cache/shipped/installed .venv/.with-real
	.ci/with-tools $(MARKED) -s -m 'real and container'
