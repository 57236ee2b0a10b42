# The event of a command buffer covers all of its lists.
workload:
  run: [python, immediate_append.py]
  env: {UR_L0_CMD_BUFFER_USE_IMMEDIATE_APPEND_PATH: "1"}
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # the adapter takes another path on an old driver
rules:
  - rule: command-lists
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the list that resets its events is submitted after the one that signals
      finding: [command-lists.resubmitted-while-running, command-lists.destroyed-while-running]
