# A write to a part of a buffer keeps the rest, on whichever device that is.
workload:
  run: [python, partial_write.py]
  env: {CALLPROOF_DEVICE_COUNT: "2"}
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # it has a second device on request
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: any write counts as one of the whole buffer, so nothing is copied to its device
  finding: exit
  message: the device computed
rules: [results]
x-fuzz:
  - symptoms: [wrong-data]
    features: [buffer, half, second-device]
  - symptoms: [wrong-data]
    features: [second-device, sub-buffer]
