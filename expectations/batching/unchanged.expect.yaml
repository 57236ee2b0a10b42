# The calls that the entries beside this file do not mention have not changed either.
# After a deliberate change: callproof run THIS_FILE --runtime 2026.2 --update-baselines
workload:
  run: [python, batched_queue.py]
matrix:
  adapter: [level_zero_v2]
  device: [soft:bmg]
requires:
  runtime: 2026.2
baseline: ../../traces/baselines/batched_queue.cptrace
