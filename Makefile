PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test test-model lint docs

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q catalog_crawler middlewares pipelines
	touch $@

demo: setup
	$(BIN)/python -m catalog_crawler.demo

test: setup
	$(BIN)/pytest --numprocesses auto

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
