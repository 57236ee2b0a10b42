# A blocking write takes its data after the commands before it.
workload:
  run: [python, blocking_write.py]
matrix:
  adapter: [opencl]
requires:
  device: soft  # there, OpenCL is Intel's CPU runtime
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: Intel's CPU runtime copies the data at once, and returns without waiting
  finding: exit
  message: the device computed
rules: [results]
x-fuzz:
  symptoms: [wrong-data]
  features: [blocking, buffer, copy]
