# When the queue has finished, the latest run of a command buffer has too.
workload:
  run: [python, replay.py]
  env: {CALLPROOF_DEVICE_SCHEDULE: lazy}
  timeout: 20
matrix:
  adapter: [level_zero_v1, level_zero_v2]
requires:
  device: soft  # only there is the race decided the same way each time
rules: all
known_failure:
  when: {adapter: level_zero_v1, runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the queue's wait for the second run can pass on the signal of the first
