# An event in another queue's open batch is never signalled unless that batch is flushed.
workload:
  run: [python, other_queue.py]
  timeout: 60
matrix:
  adapter: [level_zero_v2]
requires:
  runtime: ">=2026.2"
  extension: ZE_*_record_replay_graph
  executes: true
rules: all

expect:
  - name: a graph flushes the batch that it waits for
    region: graph
    sequence:
      - {call: +ze-append, args: {list: $batch, signals: $event}}
      - {call: +ze-submit, args: {phCommandLists: [$batch]}, inside: urEnqueueGraphExp}
      - {call: zeCommandListAppendGraph*, args: {waits: [$event]}}

  - name: a host task flushes the batch that it waits for
    region: host task
    sequence:
      - {call: +ze-append, args: {list: $batch, signals: $event}}
      - {call: +ze-submit, args: {phCommandLists: [$batch]}, inside: urEnqueueHostTaskExp}
      - {call: zeCommandListAppendHostFunction, args: {waits: [$event]}}
