# A capture that the driver refuses leaves the queue as it was.
workload:
  run: [python, refused_capture.py]
matrix:
  adapter: [level_zero_v2]
  device: [soft:no_graphs.yaml]
requires:
  runtime: ">=2026.0"
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2026.2]}
      reason: the queue counts as capturing all the same, so urQueueFinish waits for nothing
      finding: waits.returned-early
