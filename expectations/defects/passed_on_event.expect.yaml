# A wait for another device's event leaves no driver event behind.
workload:
  run: [python, passed_on_event.py]
  env: {CALLPROOF_DEVICE_COUNT: "2"}
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # it has a second device on request
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the event that is passed on is retained once too often
      finding: lifetimes.leak
x-fuzz:
  symptoms: [lifetimes.leak]
  features: [second-device, wait-list]
