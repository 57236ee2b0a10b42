# A batch runs once, even if the wait for it fails.
workload:
  run: [python, failed_batch_wait.py]
  inject: zeCommandListHostSynchronize:error=OUT_OF_HOST_MEMORY:when=1
matrix:
  adapter: [level_zero_v2]
requires: {runtime: ">=2026.0", executes: true}
x-defect: &twice
  when: {runtime: [2026.0, 2026.1, 2026.2]}
  reason: a submitted batch stays the open one until the wait for it has succeeded
known_failure: {<<: *twice, finding: exit, message: 'computed \[21, 22, 23, 24\]'}
rules:
  - rule: command-lists
    known_failure: {<<: *twice, finding: command-lists.resubmitted-while-running}
