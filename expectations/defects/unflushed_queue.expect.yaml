# A queue is flushed before another waits for its event, as OpenCL asks.
workload:
  run: [python, unflushed_queue.py]
matrix:
  adapter: [opencl]
errors: [waits.never-submitted]
rules:
  - rule: waits
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the adapter does not flush
      finding: waits.never-submitted
x-fuzz:
  symptoms: [waits.never-submitted]
  features: [wait-list]
