# An unmap keeps its staging memory until its copy is done.
workload:
  run: [python, unmap_staging.py]
matrix:
  adapter: [level_zero_v2]
rules:
  - rule: memory
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the memory goes back to the pool while the copy is pending
      finding: memory.race
x-fuzz:
  symptoms: [memory.race, wrong-data]
  features: [map]
