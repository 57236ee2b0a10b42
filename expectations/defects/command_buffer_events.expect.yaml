# A command buffer gives its driver events back when it is released.
workload:
  run: [python, command_buffer_events.py]
matrix:
  adapter: [level_zero_v1]
errors: [lifetimes.growth]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the events stay until the context goes
      finding: lifetimes.growth
