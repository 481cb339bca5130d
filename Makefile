PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
demo: .venv/installed
	$(BIN)/fantomes train demo --out $(RUN)
	$(BIN)/fantomes evaluate $(RUN)

# Two workers, each with one thread: tests that want more ask for them.
test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

benchmark: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[benchmark]"
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/training.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
