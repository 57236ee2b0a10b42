# On regular command lists, v1 submits when a batch reaches UR_L0_BATCH_SIZE commands.
workload:
  run: [python, batch_size.py]
  env: {UR_L0_BATCH_SIZE: $size}
matrix:
  adapter: [level_zero_v1]
  size: [4, 6]
rules: all

expect:
  - name: a batch is submitted as soon as it is full
    region: twelve launches
    sequence:
      - repeat: {min: 1}
        steps:
          - {repeat: $size, steps: [+ze-launch]}
          - zeCommandQueueExecuteCommandLists
    exact: true

  - name: a finish submits a batch that is not full
    region: one launch and a finish
    sequence:
      - {call: +ze-launch, args: {list: $batch}}
      - {call: +ze-submit, args: {phCommandLists: [$batch]}, inside: urQueueFinish}
    exact: true

  - name: a barrier does not end the batch
    region: barrier
    sequence:
      - {call: +ze-launch, args: {list: $batch}}
      - {call: zeCommandListAppendBarrier, args: {list: $batch}}
      - {call: +ze-launch, args: {list: $batch}}
    never: +ze-submit

  - name: handing out a native event submits the batch that signals it
    sequence:
      - {call: zeCommandListAppendBarrier, args: {list: $batch, signals: $event}}
      - {call: urEventGetNativeHandle, args: {phNativeEvent: $event}}
      - {call: +ze-submit, args: {phCommandLists: [$batch]}, inside: urEventGetNativeHandle}
