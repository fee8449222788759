PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

# The tests start Python hundreds of times, and each start would compile what it imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint pytest bench kills soak fuzz docs record-release

install: .venv/has-all

demo: .venv/has-local
	$(BIN)/evosmith demo

# The linters use one core, so they run beside the tests.
test: .venv/has-all
	$(MAKE) --jobs 2 --keep-going --no-print-directory lint pytest

lint: .venv/has-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/has-all
	$(BIN)/pytest -n 2 --dist worksteal

# The peers get an environment of their own. Finished learning runs are kept in .bench, and not run again.
bench: .venv/has-all .peers/has-all
	$(BIN)/python tests/benchmarks/overhead.py
	$(BIN)/python tests/benchmarks/library.py
	$(BIN)/python tests/benchmarks/folders.py
	$(BIN)/python tests/benchmarks/learning.py .bench
	$(BIN)/python tests/benchmarks/embedded.py .bench/bbh/0001-default $(OLLAMA)

kills: .venv/has-all
	PYTHONPATH=tests $(BIN)/python -m reliability.kills

soak: .venv/has-all
	PYTHONPATH=tests $(BIN)/python -m reliability.soak 10000
	test -z "$(EVOSMITH_TEST_IMAGE)" || PYTHONPATH=tests $(BIN)/python -m reliability.soak 300 $(EVOSMITH_TEST_IMAGE)

fuzz: .venv/has-all
	HYPOTHESIS_PROFILE=fuzz $(BIN)/pytest -n 2 tests/reliability/test_fuzz.py

docs: .venv/has-all
	$(BIN)/python tests/reference.py > docs/components.new && mv docs/components.new docs/components.md
	$(BIN)/python tests/api_reference.py > docs/api.new && mv docs/api.new docs/api.md
	$(BIN)/python tests/schemas.py schemas

# At a release: records what it offers and stores, which the tests then hold every later version to.
record-release: .venv/has-all
	$(BIN)/python tests/release/record.py $(or $(NAME),$(error Name the release, as in NAME=0.2.0))

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.peers/has-all: tests/benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement $<
	touch $@

.venv/has-local: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[local]'
	touch $@

.venv/has-all: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[all,dev]' $(addprefix --editable ,$(wildcard contrib/*))
	touch $@ .venv/has-local
