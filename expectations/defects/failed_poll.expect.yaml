# An event is not said to be complete because the driver could not tell.
workload:
  run: [python, failed_poll.py]
  inject: zeEventQueryStatus:error=DEVICE_LOST:when=1
matrix:
  adapter: [level_zero_v2]
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: any result but "not ready" is taken for "complete"
      finding: waits.returned-early
