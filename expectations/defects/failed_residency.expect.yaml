# Memory that cannot be made resident is given back to the driver.
workload:
  run: [python, failed_residency.py]
  inject: zeContextMakeMemoryResident:error=OUT_OF_DEVICE_MEMORY:when=1+
matrix:
  adapter: [level_zero_v1]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the error is returned without a free of what was just allocated
      finding: lifetimes.leak
      message: zeMemAllocDevice
