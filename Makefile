PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs lint-workflows test-real test-recipes test-runners test-container test-browser

.venv/.with-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.$(if $(filter-out base,$*),[$*])'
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

lint-workflows:
	.github/lint.sh

test-real: .venv/.with-dev .venv/.with-real
	$(BIN)/pytest -s -m real

test-recipes: .venv/.with-dev
	$(BIN)/pytest -s -m recipes

test-runners: .venv/.with-dev
	$(BIN)/pytest -s -m runners

test-container: .venv/.with-dev .venv/.with-real
	$(BIN)/pytest -s -m container

test-browser: .venv/.with-dev .venv/.with-browser
	$(BIN)/pytest -m browser
