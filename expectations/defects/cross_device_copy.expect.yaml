# A copy between two devices of one context completes.
workload:
  run: [python, cross_device_copy.py]
  timeout: 5
matrix:
  adapter: [opencl]
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the staging memory is freed by clMemBlockingFreeINTEL, from a callback of the copy's own event
  finding: timeout
expect:
  - name: the copy is made by the driver
    sequence: [clEnqueueMemcpyINTEL]
x-fuzz:
  symptoms: [hang]
  features: [copy, device, second-device]
