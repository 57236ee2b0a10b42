# A buffer leaves alone the memory that it was copied from.
workload:
  run: [python, map_of_copied_memory.py]
matrix:
  adapter: [level_zero_v2]
requires:
  executes: true
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: a map goes to the memory that the buffer was copied from, as if that were USE_HOST_POINTER
  finding: exit
  message: the device computed .2
rules: [results]
x-fuzz:
  symptoms: [wrong-data]
  features: [copy-host-pointer, map]
