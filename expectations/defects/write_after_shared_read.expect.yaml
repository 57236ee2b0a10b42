# A write to a buffer is kept after another device has read the buffer.
workload:
  run: [python, write_after_shared_read.py]
  env: {CALLPROOF_DEVICE_COUNT: "2"}
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # it has a second device on request
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the second fill marks its own copy of the buffer as stale, and keeps the reader's
  finding: exit
  message: the device computed .1.* not .2
rules: [results]
x-fuzz:
  symptoms: [wrong-data, memory.race]
  features: [buffer, second-device]
