# A copy between two images waits for the events of its list.
workload:
  run: [python, image_copy_waits.py]
matrix:
  adapter: [level_zero_v1]
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the adapter passes no wait list to the driver
      finding: waits.not-enforced
