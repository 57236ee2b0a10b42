# Once the program has released a queue and its events, the OpenCL queue is released too.
workload:
  run: [python, queue_release.py]
matrix:
  adapter: [opencl]
rules:
  - all
  - rule: lifetimes
    known_failure: &cycle
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the queue and its last event keep each other alive (intel/llvm#23076)
      finding: lifetimes.leak
      message: clCreateContext|clCreateCommandQueue|clEnqueueMemFill

expect:
  - name: an in-order queue without events is released
    region: in-order, no event
    sequence: &released
      - {call: clCreateCommandQueue*, args: {returned: $queue}}
      - {call: clReleaseCommandQueue, args: {command_queue: $queue}}

  - name: an out-of-order queue with an event is released
    region: out-of-order, with an event
    sequence: *released

  - name: an in-order queue with an event is released
    region: in-order, with an event
    sequence: *released
    known_failure: {<<: *cycle, finding: sequence, message: no call matches clReleaseCommandQueue}

x-fuzz:
  symptoms: [lifetimes.leak]
  features: [event]
