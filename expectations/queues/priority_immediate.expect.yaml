# Immediate lists are recycled between queues, but only between those of one priority.
workload:
  run: [python, priority.py, SUBMISSION_IMMEDIATE]
matrix:
  adapter: [level_zero_v1, level_zero_v2]
requires:
  driver: ">1.3.24595"  # that one cannot wait for an immediate list
rules: all

expect:
  - name: each command goes to a list of its queue's priority
    sequence:
      - call: zeCommandListCreateImmediate
        args: {altdesc: {priority: ZE_COMMAND_QUEUE_PRIORITY_NORMAL}, phCommandList: $normal}
      - {call: +ze-append, args: {list: $normal}}
      - call: zeCommandListCreateImmediate
        args: {altdesc: {priority: ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW}, phCommandList: $low}
      - {call: +ze-append, args: {list: $low}}
      - call: zeCommandListCreateImmediate
        args: {altdesc: {priority: ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH}, phCommandList: $high}
      - {call: +ze-append, args: {list: $high}}
      - {call: +ze-append, args: {list: $normal}}
