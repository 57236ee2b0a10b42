# A SYCL command_graph with native recording is one driver capture, also on a batched queue.
workload:
  source: sycl_graph.cpp
  env: {UR_L0_V2_FORCE_BATCHED: 1}
matrix:
  adapter: [level_zero_v2]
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
  - name: the recorded kernels are captured without a flush
    between:
      - {call: +ze-begin-capture, args: {list: $capturing}}
      - +ze-end-capture
    count: {of: {call: +ze-launch, args: {list: $capturing}}, is: 2}
    never: [zeCommandListClose, +ze-submit, +ze-host-wait]

  - name: a replay appends the graph, and no kernel
    after: urGraphInstantiateGraphExp
    count: {of: zeCommandListAppendGraph*, is: 2}
    never: +ze-launch
