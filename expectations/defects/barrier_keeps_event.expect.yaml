# A barrier leaves no driver event behind.
workload:
  run: [python, barrier_keeps_event.py]
matrix:
  adapter: [level_zero_v1]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the barrier retains the queue's last event for a caller who did not ask for one
      finding: lifetimes.leak
x-fuzz:
  symptoms: [lifetimes.leak]
  features: [barrier, wait-list]
