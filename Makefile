VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: native

# Rebuilds the tracer and the device in place after a change to C or C++.
native:
	cmake --build build/native $(if $(PART),--target $(PART))
	cmake --install build/native $(if $(PART),--component $(PART)) \
	  --prefix "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')"
