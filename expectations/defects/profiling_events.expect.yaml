# A queue with profiling reuses or destroys its driver events.
workload:
  run: [python, profiling_events.py]
matrix:
  adapter: [level_zero_v1]
errors: [lifetimes.growth]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2026.2]}
      reason: each event goes into a cache from which none is taken
      finding: lifetimes.growth
