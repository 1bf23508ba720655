PYTHON ?= python3
BIN := .venv/bin
# The release of torch that the embedded model is tested with.
TORCH := torch==2.13.0

.PHONY: demo test test-slow lint

demo: .venv/.demo
	$(BIN)/pytest examples/routing --wikiskill-evolve

test: .venv/.test
	$(BIN)/pytest -n auto --dist=worksteal -m "not slow"

test-slow: .venv/.everything
	$(BIN)/pytest -n auto --dist=worksteal -m slow

lint: .venv/.everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo: EXTRAS = $(TORCH) -e ".[local]"
.venv/.test: EXTRAS = -e ".[dev]"
.venv/.everything: EXTRAS = $(TORCH) -e ".[dev,local,benchmarks,landlock]"
.venv/.demo .venv/.test .venv/.everything: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(EXTRAS)
	touch $@
