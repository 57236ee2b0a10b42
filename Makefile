PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
NATIVE_SOURCES = $(shell git ls-files '*.c' '*.h' '*.cpp' '*.hpp')

.PHONY: suite clients test test-extended lint install native

suite: install ## Run the conformance suite on runtime 2026.2.
	$(BIN)/callproof run --runtime 2026.2 expectations

clients: install ## Run dpctl's and dpnp's own tests under the rules; try ARGS=--help.
	PYTHONPATH=tools $(BIN)/python -m client_suites $(ARGS)

test: install ## Run the tests, the suite among them.
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup

test-extended: install ## Run the tests that need large downloads: see docs/architecture.md.
	$(BIN)/pytest -m extended --timeout 7200

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(NATIVE_SOURCES)

install: $(VENV)/installed native
	$(BIN)/python -m compileall -q harness

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet scikit-build-core cmake ninja
	$(BIN)/pip install --quiet --no-build-isolation --editable '.[dev]' \
	  --config-settings build-dir=build/native --config-settings cmake.define.CALLPROOF_WERROR=ON
	touch $@

native: ## Rebuild the tracer and the device, or just PART, after a change to C or C++.
	$(BIN)/cmake --build build/native $(if $(PART),--target $(PART))
	$(BIN)/cmake --install build/native $(if $(PART),--component $(PART)) \
	  --prefix "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')"
