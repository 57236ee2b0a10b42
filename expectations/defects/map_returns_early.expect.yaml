# A blocking map returns after the commands before it.
workload:
  run: [python, map_returns_early.py]
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # an integrated device maps the buffer itself
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: a map that copies nothing counts as complete at once
      finding: waits.returned-early
x-fuzz:
  - symptoms: [waits.returned-early, waits.not-enforced]
    features: [map-invalidate]
  - symptoms: [waits.returned-early, waits.not-enforced]
    features: [map-write-only]
