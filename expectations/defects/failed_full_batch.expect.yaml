# An enqueue says so if it cannot submit the full batch before it.
workload:
  run: [python, failed_full_batch.py]
  inject: zeCommandListImmediateAppendCommandListsExp:error=OUT_OF_DEVICE_MEMORY:when=1
matrix:
  adapter: [level_zero_v2]
requires: {runtime: ">=2026.0"}
rules:
  - rule: command-lists
    known_failure:
      when: {runtime: [2026.0, 2026.1, 2026.2]}
      reason: the enqueue drops the result of the flush, and appends to the batch that it has closed
      finding: command-lists.append-to-closed
