# With UR_L0_EAGER_INIT, v1 does a queue's slow set-up when the queue is made. v2 always does.
workload:
  run: [python, eager_init.py, $submission]
  env: {UR_L0_EAGER_INIT: 1}
matrix:
  adapter: [level_zero_v1, level_zero_v2]
  submission: [SUBMISSION_IMMEDIATE, SUBMISSION_BATCHED]
rules: all

expect:
  - name: the first commands create no queue, list or fence
    region: first commands
    count: {of: +ze-append, is: {min: 2}}
    never: [zeCommandQueueCreate, zeCommandListCreate*, zeFenceCreate]
