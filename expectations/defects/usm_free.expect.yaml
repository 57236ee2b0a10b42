# urUSMFree waits for the commands that may use the memory.
workload:
  run: [python, usm_free.py]
matrix:
  adapter: [level_zero_v1, level_zero_v2]
rules:
  - rule: memory
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the block goes back to the pool at once
      finding: memory.freed-in-use
x-fuzz:
  symptoms: [memory.freed-in-use, memory.race]
  features: [release-memory, without-waiting]
