# A queue whose commands are done says that it is empty.
workload:
  run: [python, never_empty.py]
matrix:
  adapter: [level_zero_v1]
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: if the last command returned no event, the adapter answers without asking the driver
  finding: exit
  message: never said
requires:
  device: soft  # the adapter takes another path on an old driver
rules: [waits]
