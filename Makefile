# Each target sets up what it needs: uv in .tools, and the locked packages in .venv.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# An installed wheel has bytecode. A checkout has none where PYTHONDONTWRITEBYTECODE is set.
COMPILE := $(BIN)/python -m compileall -q goldgate flows tasks deployments datasets/*.py
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test test-long lint bench bench-all

demo: $(UV)
	$(UV) sync --frozen --inexact --no-dev --quiet
	$(COMPILE)
	$(BIN)/goldgate demo

# In collection order: by default, the slow end-to-end files would run last, on one worker, because they have few tests.
test: .venv/complete
	$(COMPILE)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not long"

test-long: .venv/complete
	$(BIN)/pytest -m long --timeout 3600

# mypy and import-linter cannot follow the mapping of the top-level folders, so they read an installed copy.
lint: .venv/complete
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build && $(UV) pip install --quiet --no-deps --no-compile-bytecode --reinstall --target build/staged .
	cd build/staged && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p goldgate
	cd build/staged && PYTHONPATH=. ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo

bench: .venv/complete
	$(COMPILE)
	$(BIN)/python benchmarks/peers.py

bench-all: bench
	set -e; for name in commands scale flows rate_limit ingest dashboard judge_cost canary gate; do \
		$(BIN)/python benchmarks/$$name.py; done

.venv/complete: $(UV) pyproject.toml uv.lock
	$(UV) sync --locked --all-extras --quiet
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
