# A batch is submitted when another queue waits for one of its events.
workload:
  run: [python, open_batch.py]
  timeout: 5
matrix:
  adapter: [level_zero_v2]
known_failure:
  when: {runtime: [2026.0, 2026.1, 2026.2]}
  reason: only a batched queue flushes the batch that it waits for
  finding: timeout
expect:
  - name: the copy waits for the fill
    sequence:
      - {call: zeCommandListAppendMemoryFill, args: {hSignalEvent: $filled}}
      - {call: zeCommandListAppendMemoryCopy, args: {phWaitEvents: [$filled]}}
x-fuzz:
  symptoms: [waits.never-submitted, events.never-signalled]
  features: [batched, wait-list]
