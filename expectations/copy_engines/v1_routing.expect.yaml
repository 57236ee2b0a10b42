# v1 picks the engine of a command itself, by the ordinal of the list that it appends to.
#
# A copy on an engine of its own may overlap a kernel. No trace can show that it did.
workload:
  run: [python, round_trip.py]
  env: {UR_L0_USE_IMMEDIATE_COMMANDLISTS: 0}
matrix:
  adapter: [level_zero_v1]
rules: all

expect:
  - name: the kernel goes to a compute engine
    before: {call: +ze-launch, args: {list: $list}}
    sequence:
      - call: zeDeviceGetCommandQueueGroupProperties
        args:
          pCommandQueueGroupProperties:
            has: &computes {flags: {has: ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE}}
            at: $ordinal
      - &list_on_that_engine
        call: zeCommandListCreate
        args: {desc: {commandQueueGroupOrdinal: $ordinal}, phCommandList: $list}

  - name: copies between host and device go to a copy-only engine, if there is one
    before: {call: zeCommandListAppendMemoryCopy, args: {list: $list}}
    sequence:
      - one_of:
          - - call: zeDeviceGetCommandQueueGroupProperties
              args: {pCommandQueueGroupProperties: {has: {not: *computes}, at: $ordinal}}
            - *list_on_that_engine
          - - call: zeDeviceGetCommandQueueGroupProperties
              args: {pCommandQueueGroupProperties: {all: *computes, len: {min: 1}}}

  - name: events order the kernel and the copies across engines
    sequence:
      - {call: zeCommandListAppendMemoryCopy, args: {signals: $sent}}
      - {call: +ze-launch, args: {waits: {has: $sent}, signals: $added}}
      - {call: zeCommandListAppendMemoryCopy, args: {waits: {has: $added}}}
