# Three commands always end a batch. Inside a capture there is no batch for them to end.
workload:
  run: [python, batch_ending_commands.py]
matrix:
  adapter: [level_zero_v2]
requires:
  runtime: ">=2026.2"
  extension: ZE_*_record_replay_graph
  executes: true
rules:
  - all
  - rule: capture
    known_failure: &renews
      when: {runtime: 2026.2}
      reason: the adapter renews the batch without asking whether a capture is open
      finding: capture.flush

expect:
  - name: a captured barrier flushes nothing
    inside: urEnqueueEventsWaitWithBarrier
    never: &flush [zeCommandListClose, +ze-submit]
    known_failure: &flushes {<<: *renews, finding: never}

  - name: a captured wait flushes nothing
    inside: urEnqueueEventsWait
    never: *flush
    known_failure: *flushes

  - name: a captured free flushes nothing
    inside: urEnqueueUSMFreeExp
    never: *flush
    known_failure: *flushes

x-fuzz:
  symptoms: [capture.flush]
  features: [batched, capture]
