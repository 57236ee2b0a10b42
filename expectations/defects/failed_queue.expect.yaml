# If the driver cannot make a queue, the program gets an error.
workload:
  run: [python, failed_queue.py]
  inject: zeCommandQueueCreate:error=OUT_OF_DEVICE_MEMORY:when=1
matrix:
  adapter: [level_zero_v1]
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the adapter ends the process
  finding: exit
  message: "getZeQueue: failed to create queue"
expect:
  - name: the adapter asks for a queue
    sequence: [{call: zeCommandQueueCreate, result: injected}]
