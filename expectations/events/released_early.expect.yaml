# Events that the program lets go of while they are pending do not leak.
workload:
  run: [python, released_early.py]
  env: {CALLPROOF_DEVICE_SCHEDULE: lazy}
matrix:
  adapter: [level_zero_v1, level_zero_v2]
rules: all

expect:
  - name: every driver event is destroyed, once
    after:
      call: [zeEventCreate, zeEventCounterBasedCreate, zexCounterBasedEventCreate*]
      args: {phEvent: $event}
    count: {of: {call: zeEventDestroy, args: {hEvent: $event}}, is: 1}
