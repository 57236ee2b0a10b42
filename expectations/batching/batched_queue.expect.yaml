# A v2 batched queue gathers commands in a regular list, and submits it to an immediate list.
workload:
  run: [python, batched_queue.py]
matrix:
  adapter: [level_zero_v2]
requires:
  runtime: ">=2026.0"
rules: all

expect:
  - name: a flush submits the batch without waiting for it
    region: flush
    sequence:
      - {call: +ze-append, args: {list: $batch}}
      - urQueueFlush
      - {call: zeCommandListClose, args: {list: $batch}}
      - {call: +ze-submit, args: {phCommandLists: [$batch]}}
    exact: true
    never: +ze-host-wait

  - name: a flush of nothing submits nothing
    region: flush of nothing
    never: [zeCommandListClose, +ze-submit]

  - name: a finish submits the batch, waits for it, and resets it
    region: finish
    sequence:
      - {call: +ze-append, args: {list: $batch}}
      - {call: +ze-submit, args: {list: $immediate, phCommandLists: [$batch]}}
      - {call: zeCommandListHostSynchronize, args: {list: $immediate}}
      - {call: zeCommandListReset, args: {list: $batch}}
    exact: true

  - name: the 121st command of a batch forces a finish
    region: 121 commands
    sequence:
      - {repeat: 120, steps: [+ze-append]}
      - +ze-submit
      - zeCommandListHostSynchronize
      - +ze-append
    exact: true
