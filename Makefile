PYTHON ?= python3
BIN := .venv/bin

# Tests and benchmarks start thousands of processes, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint contracts bench bench-solo bench-features

run: .venv/.installed
	$(BIN)/python examples/tour.py

test: .venv/.installed-dev
	$(BIN)/pytest -n 3 $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

contracts: .venv/.installed-dev
	$(BIN)/python tools/contracts/check.py

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.compare $(ARGS)

bench-solo: .venv/.installed-bench
	$(BIN)/python -m benchmarks.solo $(ARGS)

bench-features: .venv/.installed-bench
	$(BIN)/python -m benchmarks.features $(ARGS)

# pip comes last into a new environment, so a failed attempt is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Epigraph needs Python 3.11 or later: try `make PYTHON=python3.11`")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@ .venv/.installed
