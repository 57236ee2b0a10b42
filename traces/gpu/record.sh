#!/bin/sh
# Records the traces in this folder. Run it from the repository's root, on a machine with an
# NVIDIA GPU and an OpenCL loader.
set -eu
nvidia=libnvidia-opencl.so.1

# Intel's v2 adapter on the software device, whose kernels execute on the GPU.
flow() {
  name=$1
  shift
  CALLPROOF_KERNELS=source callproof record --anonymous -o "traces/gpu/$name.cptrace" \
    --runtime 2026.2 --adapter level_zero_v2 --device soft --opencl-device $nvidia -- python "$@"
}
flow graph_capture expectations/graph_capture/batched.py
flow event_waits expectations/event_waits/two_queues.py in-order

# A plain OpenCL program on NVIDIA's own driver.
mkdir -p build
cc -I "$(callproof runtimes path 2026.2)/include" tests/clients/programs/opencl_saxpy.c \
  -l:libOpenCL.so.1 -o build/opencl_saxpy
OCL_ICD_FILENAMES=$nvidia callproof record --anonymous -o traces/gpu/opencl.cptrace \
  --device system -- build/opencl_saxpy

# One that asks the driver for its commands' times, which the tracer records too.
OCL_ICD_FILENAMES=$nvidia callproof record --anonymous -o traces/gpu/device_times.cptrace \
  --device system --device-times -- python tests/timing/programs/opencl.py 4194304
