# UR_L0_USE_IMMEDIATE_COMMANDLISTS gives a v1 queue one list (1), or one for each thread (2).
workload:
  run: [python, threads.py]
  env: {UR_L0_USE_IMMEDIATE_COMMANDLISTS: $mode}
matrix:
  adapter: [level_zero_v1]
  sharing:
    - {name: per queue, mode: 1, lists: 1}
    - {name: per thread, mode: 2, lists: 3}
requires:
  driver: ">1.3.24595"  # that one cannot wait for an immediate list
rules: all

expect:
  - name: three threads get one list, or one each
    count: {of: {call: zeCommandListCreateImmediate, inside: +ur-enqueue}, is: $lists}

  - name: a thread stays on its list
    per: thread
    after: {call: +ze-append, args: {list: $list}}
    never: {call: +ze-append, args: {list: {not: $list}}}
