# A queue can still be used after a wait for it has failed.
workload:
  run: [python, failed_wait.py]
  env: {UR_L0_USE_IMMEDIATE_COMMANDLISTS: 1}
  inject: zeCommandListHostSynchronize:error=OUT_OF_HOST_MEMORY:when=1
  timeout: 10
matrix:
  adapter: [level_zero_v1]
requires: {driver: ">=1.6"}  # for zeCommandListHostSynchronize
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the failed wait returns without the queue's lock, which is then unlocked a second time
  finding: timeout
expect:
  - name: the first finish reports the failure
    sequence: [{call: urQueueFinish, result: UR_RESULT_ERROR_OUT_OF_HOST_MEMORY}]
