# A fence is destroyed before its queue, as Level Zero asks.
workload:
  run: [python, fence_after_queue.py]
matrix:
  adapter: [level_zero_v1]
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: a command buffer keeps a fence of each queue that it ran on
      finding: lifetimes.use-after-release
x-fuzz:
  symptoms: [lifetimes.use-after-release zeFenceDestroy]
  features: [command-buffer]
