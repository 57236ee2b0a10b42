# On a batched queue, a graph capture holds just the captured commands, and submits nothing.
#
# The queue gathers commands in a regular list, the batch. To flush is to close that list and
# submit it to the queue's immediate list.
workload:
  run: [python, batched.py]
matrix:
  adapter: [level_zero_v2]
  device: [auto, soft:experimental_graphs.yaml]
requires:
  runtime: ">=2026.2"
  extension: ZE_*_record_replay_graph
  executes: true
rules:
  - all
  - rule: lifetimes
    known_failure:
      when: {runtime: 2026.2}
      reason: a kernel that is captured on a batched queue is never released
      finding: lifetimes.leak
      message: zeKernelCreate|zeModuleCreate

expect:
  - name: pending work is flushed before the capture opens
    region: begin with pending work
    sequence:
      - {call: +ze-append, args: {list: $batch}}
      - +ur-begin-capture
      - {call: zeCommandListClose, args: {list: $batch}}
      - {call: +ze-submit, args: {list: $immediate, phCommandLists: [$batch]}}
      - {call: +ze-begin-capture, args: {list: $immediate}}

  - name: an empty batch is not flushed
    region: begin with an empty batch
    never: [zeCommandListClose, +ze-submit]

  - name: captured commands go to the capturing list
    between:
      - {call: +ze-begin-capture, args: {list: $capturing}}
      - +ze-end-capture
    every: {of: +ze-append, is: {args: {list: $capturing}}}

  - name: nothing is flushed while the capture is open
    between: [+ze-begin-capture, +ze-end-capture]
    never: [zeCommandListClose, +ze-submit, +ze-host-wait, zeCommandListReset]

  - name: captured commands leave the batch empty
    region: flush after the capture
    never: [zeCommandListClose, +ze-submit]

  - name: a replay comes after the pending work
    region: replay with pending work
    sequence:
      - {call: +ze-launch, args: {list: $batch}}
      - urEnqueueGraphExp
      - {call: +ze-submit, args: {list: $immediate, phCommandLists: [$batch]}}
      - {call: zeCommandListAppendGraph*, args: {list: $immediate}}

x-fuzz:
  symptoms: [lifetimes.leak zeKernelCreate, lifetimes.leak zeModuleCreate]
  features: [batched, capture, kernel]
