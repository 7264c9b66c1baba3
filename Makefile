PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint

demo: .venv/installed-all
	$(BIN)/tvnn demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile $(ARGS)

# One at a time: each of these starts processes of its own.
test-all: test
	$(BIN)/pytest -m slow $(ARGS)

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
