# v1 picks the engine of a command itself, by the ordinal of the list that it appends to.
#
# A copy on an engine of its own may overlap a kernel. No trace can show that it did.
workload:
  run: [python, round_trip.py]
matrix:
  adapter: [level_zero_v1]
rules: all

expect:
  - name: copies between host and device go to a copy-only engine
    before: {call: zeCommandListAppendMemoryCopy, args: {list: $list}}
    sequence:
      - call: zeDeviceGetCommandQueueGroupProperties
        args:
          pCommandQueueGroupProperties:
            has: {flags: {not: {has: ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE}}}
            at: $ordinal
      - {call: zeCommandListCreateImmediate, args: {altdesc: {ordinal: $ordinal}, phCommandList: $list}}

  - name: the kernel goes to a compute engine
    before: {call: +ze-launch, args: {list: $list}}
    sequence:
      - call: zeDeviceGetCommandQueueGroupProperties
        args:
          pCommandQueueGroupProperties:
            has: {flags: {has: ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE}}
            at: $ordinal
      - {call: zeCommandListCreateImmediate, args: {altdesc: {ordinal: $ordinal}, phCommandList: $list}}

  - name: events order the kernel and the copies across engines
    sequence:
      - {call: zeCommandListAppendMemoryCopy, args: {signals: $sent}}
      - {call: +ze-launch, args: {waits: {has: $sent}, signals: $added}}
      - {call: zeCommandListAppendMemoryCopy, args: {waits: {has: $added}}}
