# An in-order queue needs no driver barrier, except to give the barrier's event a time.
workload:
  run: [python, barriers.py]
  env: {CALLPROOF_DEVICE_SCHEDULE: lazy}
matrix:
  adapter: [level_zero_v1, level_zero_v2]
rules: all

expect:
  - name: a barrier is a wait and a signal
    region: plain
    sequence:
      - {call: zeCommandListAppendMemoryFill, args: {signals: $filled}}
      - {call: zeCommandListAppendWaitOnEvents, args: {list: $list, waits: [$filled]}}
      - {call: zeCommandListAppendSignalEvent, args: {list: $list}}
    never: zeCommandListAppendBarrier

  - name: with profiling it is a driver barrier
    region: profiled
    sequence:
      - {call: zeCommandListAppendMemoryFill, args: {signals: $filled}}
      - {call: zeCommandListAppendBarrier, args: {waits: [$filled], signals: {not: null}}}
    never: [zeCommandListAppendWaitOnEvents, zeCommandListAppendSignalEvent]
