PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-all lint

demo: .venv/installed-all
	$(BIN)/tvnn demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile $(ARGS)

# A file's tests share their services, and each worker has ports and stores of its own.
test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

test-all: test test-slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The stamp is named after the extra.
.venv/installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
