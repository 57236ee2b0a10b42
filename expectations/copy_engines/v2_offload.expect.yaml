# v2 puts everything on the compute engine, and leaves it to the driver to move the copies.
workload:
  run: [python, round_trip.py]
  env: {UR_L0_V2_FORCE_DISABLE_COPY_OFFLOAD: $disabled}
matrix:
  adapter: [level_zero_v2]
  offload:
    - {name: default, disabled: null, hinted: 4}
    - {name: offload disabled, disabled: 1, hinted: 0}
rules: all

expect:
  - name: copies and the kernel go to a compute engine
    before: {call: +ze-append, args: {list: $list}}
    sequence:
      - call: zeDeviceGetCommandQueueGroupProperties
        args:
          pCommandQueueGroupProperties:
            has: {flags: {has: ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE}}
            at: $ordinal
      - call: zeCommandListCreateImmediate
        args: {altdesc: {ordinal: $ordinal}, phCommandList: $list}

  # An out-of-order queue has four lists. The hint is a flag, or else a chained descriptor.
  - name: the lists carry the offload hint, unless it is disabled
    count:
      of:
        call: zeCommandListCreateImmediate
        args:
          altdesc:
            any_of:
              - flags: {has: ZE_COMMAND_QUEUE_FLAG_COPY_OFFLOAD_HINT}
              - pNext: {has: {copyOffloadEnabled: true}}
      is: $hinted

  - name: events order the kernel and the copies across lists
    sequence:
      - {call: zeCommandListAppendMemoryCopy, args: {signals: $sent}}
      - {call: +ze-launch, args: {waits: {has: $sent}, signals: $added}}
      - {call: zeCommandListAppendMemoryCopy, args: {waits: {has: $added}}}
