# With fails.yaml, every key and operator of the expectation language.
x-copy: &copy {call: zeCommandListAppendMemoryCopy, args: {list: $list, waits: [$filled]}}
workload:
  run: [python, copies.py, $copies]
  env: {GREETING: "hello ${copies}", ZE_DEBUG: null}
  stdout: 7, 7, 7, 7
  stderr: hello 2
  exit: 0
  timeout: 300
matrix:
  device: [soft:profile.yaml]
  size: [{name: twice, copies: 2}]
requires: {runtime: ">=2025.3", driver: ">=1.3", device: soft, extension: ZE_*_ip_version, executes: true}
baseline: baseline.cptrace
rules:
  - events
  - rule: memory
    known_failure: {when: {device: system}, reason: does not apply}
suppress:
  - {rule: memory.race, where: zeCommandListAppendMemoryCopy, reason: there is none}
expect:
  - name: steps
    per: thread
    exact: true
    sequence:
      - any_order: [zeMemAllocHost, zeEventCreate, zeMemAllocHost]
      - {call: zeCommandListAppendMemoryFill, args: {list: $list, signals: $filled}, thread: $thread}
      - repeat: $copies
        steps: [*copy]
      - never: +polls
      - one_of: [[zeEventHostSynchronize], [{call: +ze-host-wait, thread: $thread}]]
  - name: operators
    every:
      of: zeCommandListAppendMemoryCopy
      is:
        result: ZE_RESULT_SUCCESS
        args:
          size: {min: 16, max: 16, any_of: [8, 16]}
          waits: {has: {not: null}, at: 0, all: {not: null}, len: 1, unordered: [{not: null}]}
  - name: between
    between: [zeInit, zeContextDestroy]
    count: {of: {call: "zeCommandListCreate*", args: {altdesc: {mode: {matches: ASYNC}}}}, is: 1}
  - name: nested
    region: copies
    expect:
      - after: zeCommandListAppendMemoryCopy
        never: [zeMemFree, {call: "ze*", result: error}]
  - name: given
    given: [{call: zeEventCreate, args: {phEvent: $event}}]
    before: {call: zeEventDestroy, args: {hEvent: $event}}
    sequence: [+ze-host-wait]
  - name: optional
    inside: zeModuleCreate
    optional: true
    never: {call: zeMemFree, inside: zeModuleCreate}
  - name: known to fail
    known_failure: {reason: it does free memory}
    never: zeMemFree
  - name: skipped
    requires: {device: system}
    never: zeMemFree
