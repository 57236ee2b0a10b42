# When v1's events are visible only to the device, the host waits for a proxy of the event.
workload:
  run: [python, two_queues.py, batched]
  env: {UR_L0_DEVICE_SCOPE_EVENTS: 1, CALLPROOF_DEVICE_SCHEDULE: lazy}
  timeout: 60
matrix:
  adapter: [level_zero_v1]
rules: all

expect:
  - name: urEventWait submits a proxy that is signalled behind the event
    region: wait for the event
    sequence:
      - {call: zeCommandListAppendMemoryCopy, args: {signals: $copied}}
      - {call: zeCommandListAppendWaitOnEvents, args: {list: $list, waits: [$copied]}}
      - {call: zeCommandListAppendSignalEvent, args: {list: $list}}
      - {call: +ze-submit, args: {phCommandLists: [$list]}, inside: urEventWait}
