# A batched queue with profiling tells the times of its commands.
workload:
  run: [python, batched_profiling.py]
matrix:
  adapter: [level_zero_v2]
known_failure:
  when: {runtime: [2026.0, 2026.1, 2026.2]}
  reason: the events of a batch come from a pool without timestamps
  finding: exit
  message: PROFILING_INFO_NOT_AVAILABLE
rules: [results]
x-fuzz:
  symptoms: [failed-call]
  features: [ask-for-times, batched, profiling]
