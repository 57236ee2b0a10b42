# What the SYCL runtime asks of UR, with and without its cache of kernels.
workload:
  source: scheduler.cpp
  env: {SYCL_CACHE_IN_MEM: $in_memory}
matrix:
  adapter: [level_zero_v1, level_zero_v2]
  cache:
    - {name: cached, in_memory: null, kernels: 1, retains: 2}
    - {name: uncached, in_memory: 0, kernels: 2, retains: 0}
requires:
  runtime: ">=2026.0"  # the wheel of 2025.3 lacks the libraries of its run-time compiler
rules: all

expect:
  - name: an in-order queue needs no wait list, and another queue does
    region: one buffer, two queues
    sequence:
      - {call: +ur-launch, args: {hQueue: $first}}
      - {call: +ur-launch, args: {hQueue: $first, waits: [], signals: $done}}
      - {call: +ur-launch, args: {hQueue: {not: $first}, waits: [$done]}}
    exact: true

  - name: a kernel is made once and retained, unless the cache is off
    region: one kernel, fetched twice
    expect:
      - count: {of: urKernelCreate, is: $kernels}
      - count: {of: urKernelRetain, is: $retains}

  - name: what a program never waited for is released all the same
    region: no wait
    sequence:
      - {call: urKernelCreate, args: {hProgram: $program, phKernel: $kernel}}
      - {call: +ur-launch, args: {hQueue: $queue, hKernel: $kernel, signals: $event}}
      - any_order:
          - {call: urEventRelease, args: {hEvent: $event}}
          - {call: urKernelRelease, args: {hKernel: $kernel}}
          - {call: urProgramRelease, args: {hProgram: $program}}
          - {call: urQueueRelease, args: {hQueue: $queue}}
