PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
NATIVE_SOURCES = $(shell git ls-files '*.c' '*.h' '*.cpp' '*.hpp')
PYTEST := $(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup
BUILD ?= build/native

.PHONY: suite clients test test-sanitized test-extended coverage lint release install native

suite: install ## Run the conformance suite on runtime 2026.2.
	$(BIN)/callproof run --runtime 2026.2 expectations

clients: install ## Run dpctl's and dpnp's own tests under the rules; try ARGS=--help.
	PYTHONPATH=tools $(BIN)/python -m client_suites $(ARGS)

test: install ## Run the tests, the suite among them.
	$(PYTEST)

# `tests/device tests/tracer` pass too, but for two that give the tracer a stack of 2 KiB.
SANITIZED ?= $(addprefix tests/device/test_,commands.py graphs.py memory.py opencl_twin.py tiles.py) \
  $(addprefix tests/tracer/test_,answers.py backtraces.py every_function.py real_arguments.py)

test-sanitized: install ## The checked tracer stands in for the usual one meanwhile.
	$(BIN)/cmake -S . -B build/sanitized -G Ninja -DCMAKE_C_FLAGS=-O2 -DCMAKE_CXX_FLAGS=-Og \
	  -DCALLPROOF_TRACER_SANITIZE=ON -DCALLPROOF_DEVICE_SANITIZE=address,undefined
	$(BIN)/cmake --build build/sanitized --target device
	$(MAKE) native BUILD=build/sanitized PART=tracer
	CALLPROOF_TEST_DEVICE=build/sanitized/harness/device/libcallproof_device.so \
	  $(PYTEST) $(SANITIZED); status=$$?; $(MAKE) native PART=tracer && exit $$status

test-extended: install ## Run the tests that need large downloads.
	$(BIN)/pytest -m extended --timeout 7200

coverage: install ## Run the tests, and report the Python lines that they miss.
	$(BIN)/coverage erase
	$(BIN)/coverage run $(PYTEST)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage html
	$(BIN)/coverage report

release: install ## Build the sdist and the wheel in dist/.
	$(BIN)/python tools/build_release.py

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
	  --config-settings build-dir=$(BUILD) --config-settings cmake.define.CALLPROOF_WERROR=ON
	touch $@

native: ## Rebuild the tracer and the device, or just PART, after a change to C or C++.
	$(BIN)/cmake --build $(BUILD) $(if $(PART),--target $(PART))
	$(BIN)/cmake --install $(BUILD) $(if $(PART),--component $(PART)) \
	  --prefix "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')"
