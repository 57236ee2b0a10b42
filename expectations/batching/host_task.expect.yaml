# A host task is batch work like any other: when the queue has finished, it has run.
workload:
  run: [python, host_task.py]
matrix:
  adapter: [level_zero_v2]
requires:
  runtime: ">=2026.0"
  driver: ">=1.14"
x-defect: &never_runs
  when: {runtime: [2026.0, 2026.1, 2026.2]}
  reason: a batch that holds only host tasks counts as empty, so they never run
known_failure: {<<: *never_runs, finding: exit, message: "the device computed 0, not 1"}
rules:
  - all
  - rule: waits
    known_failure: {<<: *never_runs, finding: waits.never-submitted}

expect:
  - name: a finish submits a batch that holds only a host task
    sequence:
      - {call: zeCommandListAppendHostFunction, args: {list: $batch}}
      - {call: +ze-submit, args: {phCommandLists: [$batch]}, inside: urQueueFinish}
    known_failure: {<<: *never_runs, finding: sequence, message: no call matches .ze-submit}

x-fuzz:
  symptoms: [waits.never-submitted, waits.not-enforced, waits.returned-early, events.wait-cycle]
  features: [batched, host-task]
