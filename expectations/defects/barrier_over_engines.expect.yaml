# With regular lists, a barrier orders the commands of all engines.
workload:
  run: [python, barrier_over_engines.py]
  env: {UR_L0_USE_IMMEDIATE_COMMANDLISTS: "0"}
matrix:
  adapter: [level_zero_v1]
requires:
  device: soft  # only there is the race decided the same way each time
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: later work may start before the commands that the barrier follows
      finding: waits.not-enforced
x-fuzz:
  symptoms: [waits.not-enforced, command-lists.append-to-closed]
  features: [barrier, batched, out-of-order]
