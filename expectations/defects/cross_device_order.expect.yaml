# A copy between two devices follows the commands before it in its in-order queue.
workload:
  run: [python, cross_device_order.py]
matrix:
  adapter: [opencl]
requires:
  device: soft  # there, OpenCL is Intel's CPU runtime, which has sub-devices
rules:
  - rule: memory
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: one half of the copy runs on a new queue, which nothing orders with the program's
      finding: memory.race
x-fuzz:
  symptoms: [waits.not-enforced, waits.returned-early, memory.race]
  features: [copy, device, second-device]
