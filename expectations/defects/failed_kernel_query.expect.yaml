# A kernel whose properties cannot be had is refused, or else works.
workload:
  run: [python, failed_kernel_query.py]
  inject: zeKernelGetProperties:error=OUT_OF_HOST_MEMORY:when=1
matrix:
  adapter: [level_zero_v2]
known_failure:
  when: {runtime: [2026.0, 2026.1, 2026.2]}
  reason: the failure is dropped, and the kernel is taken to have no arguments
  finding: exit
  message: UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX
expect:
  - name: the adapter asks for the kernel's properties
    sequence: [{call: zeKernelGetProperties, result: injected}]
