# A capture on an out-of-order queue takes in each command.
workload:
  run: [python, capture_on_other_list.py]
matrix:
  adapter: [level_zero_v2]
requires:
  runtime: ">=2026.0"
  extension: ZE_*_record_replay_graph
x-defect: &escapes
  when: {runtime: [2026.0, 2026.1]}
  reason: one list captures, and commands still go to each list in turn
known_failure: {<<: *escapes, finding: exit, message: urQueueEndGraphCaptureExp returned}
rules:
  - rule: capture
    known_failure: {<<: *escapes, finding: capture.escaped-command}
x-fuzz:
  symptoms: [capture.escaped-command, capture.interrupted]
  features: [capture, out-of-order]
