#!/bin/sh
# Compiles OpenCL C kernels to the SPIR-V files beside them: those given, or else all of the suite
# and the tests. Needs Debian's clang-15 and llvm-spirv-15; CLANG and LLVM_SPIRV name another
# matching pair, and LEVEL another optimization than -O2.
set -eu

root=$(dirname "$0")/..
[ $# -gt 0 ] || set -- "$root"/expectations/kernels/*.cl "$root"/tests/*/kernels/*.cl
clang="${CLANG:-clang-15} -target spir64 -emit-llvm"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for source; do
  $clang -cl-std=CL2.0 "${LEVEL:--O2}" -S "$source" -o "$work/ir.ll"
  # This translator does not know `freeze`, which changes no defined value.
  sed -i -E 's/= freeze (i[0-9]+) ([^,]+)/= select i1 true, \1 \2, \1 \2/' "$work/ir.ll"
  $clang -Xclang -disable-llvm-passes -c "$work/ir.ll" -o "$work/ir.bc"
  "${LLVM_SPIRV:-llvm-spirv-15}" --spirv-max-version=1.2 \
    --spirv-ext=+SPV_INTEL_subgroups,+SPV_INTEL_function_pointers \
    "$work/ir.bc" -o "${source%.cl}.spv"
done
