PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: install demo test docs

install: .venv/has-all

demo: .venv/has-local
	$(BIN)/evosmith demo

test: .venv/has-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

docs: .venv/has-all
	$(BIN)/python tests/reference.py > docs/components.md
	$(BIN)/python tests/schemas.py schemas

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-local: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[local]'
	touch $@

.venv/has-all: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[all,dev]' $(addprefix --editable ,$(wildcard contrib/*))
	touch $@ .venv/has-local
