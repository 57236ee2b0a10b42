# What a UR wait list promises, the driver is told to enforce.
#
# The entries pin the plain case; the `waits` rule accepts any path that gives the same order.
workload:
  run: [python, two_queues.py, $queues]
  env: {CALLPROOF_DEVICE_SCHEDULE: lazy}  # on the software device, a lost wait gives wrong data
  timeout: 60
matrix:
  adapter: [level_zero_v1, level_zero_v2]
  queues: [in-order, out-of-order, batched]
rules: all

expect:
  - name: the copy waits for the event that the kernel signals
    after: {call: +ze-launch, args: {signals: $computed}}
    sequence:
      - {never: +ze-launch}
      - {call: zeCommandListAppendMemoryCopy, args: {waits: {has: $computed}}}

  - name: urEventWait waits on the host for the event of the copy
    region: wait for the event
    sequence:
      - {call: zeCommandListAppendMemoryCopy, args: {signals: $copied}}
      - {call: zeEventHostSynchronize, args: {hEvent: $copied}, inside: urEventWait}

  - name: urQueueFinish waits on the host for where the copy went
    region: finish the queue
    sequence:
      - {call: zeCommandListAppendMemoryCopy, args: {list: $list}}
      - one_of:
          - - {call: +ze-host-wait, args: {list: $list}, inside: urQueueFinish}
          - - {call: +ze-submit, args: {list: $immediate, phCommandLists: [$list]}}
            - {call: +ze-host-wait, args: {list: $immediate}, inside: urQueueFinish}
          - - {call: +ze-submit, args: {hCommandQueue: $queue, phCommandLists: [$list]}}
            - {call: +ze-host-wait, args: {hCommandQueue: $queue}, inside: urQueueFinish}
