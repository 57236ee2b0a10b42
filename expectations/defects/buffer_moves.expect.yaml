# A buffer moves to another device only after the work on the first.
workload:
  run: [python, buffer_moves.py]
matrix:
  adapter: [level_zero_v1]
  device: [soft:two_devices.yaml]
rules:
  - rule: memory
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: without peer access, the copy through the host waits for nothing
      finding: memory.race
x-fuzz:
  symptoms: [memory.race]
  features: [buffer, no-peer-access, second-device]
