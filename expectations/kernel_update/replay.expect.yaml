# When the queue has finished, the latest run of a command buffer has too.
workload:
  run: [python, replay.py]
  env: {CALLPROOF_DEVICE_SCHEDULE: lazy, UR_L0_USE_IMMEDIATE_COMMANDLISTS: 1}
  timeout: 20
matrix:
  adapter: [level_zero_v1, level_zero_v2]
requires:
  device: soft  # only there is the race decided the same way each time
  driver: ">1.3.24595"  # that one cannot wait for an immediate list
rules: [events]
known_failure:
  when: {adapter: level_zero_v1, runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the queue's wait for the second run can pass on the signal of the first
  finding: exit
  message: the device computed .1, 1, 1, 1., not .2, 2, 2, 2.
x-fuzz:
  symptoms: [events.command-buffer-race, wrong-data, hang]
  features: [command-buffer, replay]
