# With regular lists, a command can wait for an event of another device.
workload:
  run: [python, other_devices_event.py]
  env: {UR_L0_USE_IMMEDIATE_COMMANDLISTS: "0"}
  timeout: 5
matrix:
  adapter: [level_zero_v1]
  device: [soft:two_devices.yaml]
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the barrier that passes the event on stays in an open batch
  finding: timeout
expect:
  - name: a barrier on the first device passes the event on
    sequence:
      - {call: zeCommandListAppendBarrier, args: {hSignalEvent: $passed_on}}
      - {call: zeCommandListAppendMemoryCopy, args: {phWaitEvents: [$passed_on]}}
x-fuzz:
  symptoms: [events.never-signalled, waits.never-submitted]
  features: [batched, second-device, wait-list]
