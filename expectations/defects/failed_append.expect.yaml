# An enqueue that fails leaves no event behind.
workload:
  run: [python, failed_append.py]
  inject: zeCommandListAppendMemoryCopy:error=OUT_OF_DEVICE_MEMORY:when=1
matrix:
  adapter: [level_zero_v1]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the event is made and given to the queue before the append, and nothing takes it back
      finding: lifetimes.leak
