# UR_L0_USE_COPY_ENGINE=0 keeps v1 away from the copy engines.
workload:
  run: [python, round_trip.py]
  env: {UR_L0_USE_COPY_ENGINE: 0, UR_L0_USE_IMMEDIATE_COMMANDLISTS: 0}
matrix:
  adapter: [level_zero_v1]
rules: all

expect:
  - name: copies stay on a compute engine
    before: {call: zeCommandListAppendMemoryCopy, args: {list: $list}}
    sequence:
      - call: zeDeviceGetCommandQueueGroupProperties
        args:
          pCommandQueueGroupProperties:
            has: {flags: {has: ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE}}
            at: $ordinal
      - call: zeCommandListCreate
        args: {desc: {commandQueueGroupOrdinal: $ordinal}, phCommandList: $list}
