# A capture on an out-of-order queue can hold a barrier.
workload:
  run: [python, barrier_in_capture.py]
matrix:
  adapter: [level_zero_v2]
requires:
  runtime: ">=2026.0"
  extension: ZE_*_record_replay_graph
x-defect: &forks
  when: {runtime: [2026.0, 2026.1, 2026.2]}
  reason: the barrier forks the capture to all lists of the queue, and nothing joins them
known_failure: {<<: *forks, finding: exit, message: urQueueEndGraphCaptureExp returned}
rules:
  - rule: capture
    known_failure: {<<: *forks, finding: capture.unjoined-fork}
x-fuzz:
  symptoms: [capture.unjoined-fork, capture.escaped-command, capture.interrupted]
  features: [barrier, capture, out-of-order]
