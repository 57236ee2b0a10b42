# A barrier holds back every list of an out-of-order queue.
workload:
  run: [python, barrier_on_first_list.py]
matrix:
  adapter: [level_zero_v2]
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3]}
      reason: every wait goes to the first list
      finding: waits.not-enforced
x-fuzz:
  symptoms: [waits.not-enforced, waits.returned-early, memory.race]
  features: [barrier, out-of-order]
