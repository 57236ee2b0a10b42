# urQueueFinish waits for every command of an out-of-order queue.
workload:
  run: [python, finish_after_last_event.py]
  env: {CALLPROOF_DEVICE_SCHEDULE: lazy}
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # only there is the race decided the same way each time
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: it returns at once if the last command's event is complete
      finding: waits.returned-early
x-fuzz:
  symptoms: [waits.returned-early, events.destroyed-while-pending]
  features: [out-of-order, wait]
