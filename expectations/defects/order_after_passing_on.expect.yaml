# An in-order queue stays in order when another device waits for one of its events.
workload:
  run: [python, order_after_passing_on.py]
  env: {CALLPROOF_DEVICE_COUNT: "2"}
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # it has a second device on request
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the barrier that passes the event on becomes the queue's last command, and does not follow the copy
      finding: waits.not-enforced
x-fuzz:
  symptoms: [waits.not-enforced, waits.returned-early]
  features: [second-device, wait-list]
