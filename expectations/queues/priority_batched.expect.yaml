# On regular lists, v1 gives the priority to the driver queue that runs them.
workload:
  run: [python, priority.py, SUBMISSION_BATCHED]
matrix:
  adapter: [level_zero_v1]
rules: all

expect:
  - name: each batch goes to a driver queue of its queue's priority
    sequence:
      - call: zeCommandQueueCreate
        args: {desc: {priority: ZE_COMMAND_QUEUE_PRIORITY_NORMAL}, phCommandQueue: $normal}
      - {call: +ze-submit, args: {hCommandQueue: $normal}}
      - call: zeCommandQueueCreate
        args: {desc: {priority: ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW}, phCommandQueue: $low}
      - {call: +ze-submit, args: {hCommandQueue: $low}}
      - call: zeCommandQueueCreate
        args: {desc: {priority: ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH}, phCommandQueue: $high}
      - {call: +ze-submit, args: {hCommandQueue: $high}}
