#!/bin/sh
# Compiles the OpenCL C kernels of the suite and the tests to the SPIR-V files beside them.
# Needs Debian's clang-15 and llvm-spirv-15; CLANG and LLVM_SPIRV name another matching pair.
set -eu

cd "$(dirname "$0")/.."
bitcode=$(mktemp)
trap 'rm -f "$bitcode"' EXIT

for source in expectations/kernels/*.cl tests/*/kernels/*.cl; do
  "${CLANG:-clang-15}" -target spir64 -cl-std=CL2.0 -O2 -emit-llvm -c "$source" -o "$bitcode"
  "${LLVM_SPIRV:-llvm-spirv-15}" --spirv-max-version=1.2 "$bitcode" -o "${source%.cl}.spv"
done
