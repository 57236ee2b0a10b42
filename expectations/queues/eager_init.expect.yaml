# With UR_L0_EAGER_INIT, v1 does a queue's slow set-up when the queue is made. v2 always does.
workload:
  run: [python, eager_init.py]
  env: {UR_L0_EAGER_INIT: 1, UR_L0_USE_IMMEDIATE_COMMANDLISTS: $immediate}
matrix:
  lists:
    - {name: level_zero_v1, adapter: level_zero_v1, immediate: null}
    - {name: v1 regular lists, adapter: level_zero_v1, immediate: 0}
    - {name: level_zero_v2, adapter: level_zero_v2, immediate: null}
rules: all

expect:
  - name: the first commands create no queue, list or fence
    region: first commands
    count: {of: +ze-append, is: {min: 2}}
    never: [zeCommandQueueCreate, zeCommandListCreate*, zeFenceCreate]
