# A copy between two images writes the second.
workload:
  run: [python, image_copy_target.py]
matrix:
  adapter: [level_zero_v2]
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the adapter gives the driver the source as both images
  finding: exit
  message: was not written
requires:
  executes: true
rules: [memory]
