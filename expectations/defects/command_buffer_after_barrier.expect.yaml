# A command buffer waits for a barrier before it.
workload:
  run: [python, command_buffer_after_barrier.py]
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # the adapter takes another path on an old driver
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: its lists do not wait for the queue's active barriers
      finding: waits.not-enforced
x-fuzz:
  symptoms: [waits.not-enforced, memory.race]
  features: [barrier, command-buffer, out-of-order]
