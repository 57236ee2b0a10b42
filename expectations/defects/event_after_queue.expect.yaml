# An event can be waited for after its queue has been released.
workload:
  run: [python, event_after_queue.py]
  env: {MALLOC_PERTURB_: "165"}
matrix:
  adapter: [level_zero_v2]
known_failure:
  when: {runtime: [2026.0, 2026.1, 2026.2]}
  reason: the event asks its queue, which is gone, to submit the batch
  finding: exit
  message: SIGSEGV
rules: [results]
x-fuzz:
  symptoms: [crash]
  features: [batched, event, release-queue]
