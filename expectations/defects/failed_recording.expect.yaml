# A command that could not be added to a command buffer is no part of it.
workload:
  run: [python, failed_recording.py]
  inject: zeCommandListAppendMemoryCopy:error=OUT_OF_DEVICE_MEMORY:when=1
matrix:
  adapter: [level_zero_v1]
expect:
  - name: nothing waits for the copy that failed
    after: {call: zeCommandListAppendMemoryCopy, result: injected, args: {signals: $never}}
    never: {call: +ze-append, args: {waits: {has: $never}}}
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: its event is registered before the append, so each run of the buffer would hang
      finding: never
