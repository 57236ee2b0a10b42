# A v2 batched queue keeps at most ten batches in flight, and runs each of them once.
workload:
  run: [python, twelve_flushes.py]
matrix:
  adapter: [level_zero_v2]
requires:
  runtime: ">=2026.0"
rules:
  - all
  - rule: command-lists
    known_failure: &submits_twice
      when: {runtime: 2026.0}
      reason: the eleventh batch is closed and submitted twice (intel/llvm#21660)
      finding: command-lists.resubmitted-while-running

expect:
  - name: each flush closes and submits one batch
    inside: urQueueFlush
    sequence:
      - {call: zeCommandListClose, args: {list: $batch}}
      - {call: +ze-submit, args: {phCommandLists: [$batch]}}
    exact: true
    known_failure: {<<: *submits_twice, finding: sequence, message: zeCommandListClose .* is left over}

  - name: only the eleventh flush waits
    between: [urQueueCreate, urQueueFinish]
    sequence:
      - {repeat: 11, steps: [urQueueFlush]}
      - {call: zeCommandListHostSynchronize, inside: urQueueFlush}
      - urQueueFlush
    exact: true

x-fuzz:
  symptoms: [command-lists.resubmitted-while-running, command-lists.double-close]
  features: [batched]
