# What the host writes through a map reaches the buffer.
workload:
  run: [python, first_map_invalidates.py]
matrix:
  adapter: [level_zero_v2]
requires:
  device: soft  # an integrated device maps the buffer itself
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the unmap copies nothing if the buffer has no device memory yet
  finding: exit
  message: the device computed
rules: [results]
x-fuzz:
  symptoms: [wrong-data]
  features: [map-invalidate]
