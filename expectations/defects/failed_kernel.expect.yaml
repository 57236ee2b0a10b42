# A kernel that could not be made does not keep its program alive.
workload:
  run: [python, failed_kernel.py]
  inject: zeKernelCreate:error=OUT_OF_HOST_MEMORY:when=1
matrix:
  adapter: [level_zero_v2]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the kernel's constructor retains the program, and then throws
      finding: lifetimes.leak
      message: zeModuleCreate
