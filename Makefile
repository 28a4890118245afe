PYTHON ?= python3
BIN := .venv/bin
# INSTALL="uv pip install" is quicker.
INSTALL ?= $(BIN)/pip install
READY := .venv/.ready

.PHONY: setup demo console test test-install test-model lint docs

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	VIRTUAL_ENV="$(CURDIR)/.venv" $(INSTALL) --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q catalog_crawler middlewares pipelines
	touch $@

demo: setup
	$(BIN)/python -m catalog_crawler.demo

console: setup
	$(BIN)/python -m catalog_crawler.demo --console

test: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal

# From a wheel, or with FROM=git from the last commit.
test-install:
	PYTHON="$(PYTHON)" tests/install/run $(FROM)

# Needs CATALOG_TEST_MODEL="BASE_URL MODEL", naming an OpenAI-compatible server.
test-model: setup
	$(BIN)/pytest --capture=no tests/llm/test_real_model.py tests/browser/agent/test_real_model.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python -m docs.generate
