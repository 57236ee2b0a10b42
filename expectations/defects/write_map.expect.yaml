# A map for writing leaves no driver event behind.
workload:
  run: [python, write_map.py]
matrix:
  adapter: [level_zero_v1]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the map makes an event that it neither uses nor destroys
      finding: lifetimes.leak
x-fuzz:
  - symptoms: [lifetimes.leak]
    features: [map, map-write-only]
  - symptoms: [lifetimes.leak]
    features: [map, map-invalidate]
