# A marker without a wait list follows all earlier commands of its queue.
workload:
  run: [python, empty_marker.py]
matrix:
  adapter: [level_zero_v1, level_zero_v2]
rules:
  - rule: waits
    known_failure:
      when: {adapter: level_zero_v2, runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: on an out-of-order queue the marker follows only one of the queue's lists
      finding: waits.returned-early
x-fuzz:
  symptoms: [waits.not-enforced, waits.returned-early, memory.race]
  features: [marker, out-of-order]
