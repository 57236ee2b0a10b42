# Updating a launch in a command buffer changes a mutable command list in place.
workload:
  run: [python, update.py]
  env: {CALLPROOF_DEVICE_SCHEDULE: eager}  # so that v1 wins its race on the software device
matrix:
  adapter: [level_zero_v1, level_zero_v2]
requires:
  extension: ZE_experimental_mutable_command_list
rules: all
suppress:
  - {rule: events.command-buffer-race, reason: replay.expect.yaml has this defect of v1}

expect:
  - name: each launch goes to a mutable list, after asking for its command id
    sequence:
      - call: zeCommandListCreate
        args:
          desc: {pNext: {has: {stype: ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC}}}
          phCommandList: $list
      - {call: zeCommandListGetNextCommandIdExp, args: {list: $list}}
      - {call: +ze-launch, args: {list: $list}}
      - {call: zeCommandListGetNextCommandIdWithKernelsExp, args: {list: $list, numKernels: 2}}
      - {call: +ze-launch, args: {list: $list}}

  - name: an update waits for the last run, changes the list once, and closes it
    inside: urCommandBufferUpdateKernelLaunchExp
    sequence:
      - +ze-host-wait
      - {call: zeCommandListUpdateMutableCommandsExp, args: {list: $list}}
      - {call: zeCommandListClose, args: {list: $list}}
    exact: true

  - name: every change names the command id of its launch
    after: {call: zeCommandListGetNextCommandIdWithKernelsExp, args: {pCommandId: $id}}
    every:
      of: zeCommandListUpdateMutableCommandsExp
      is: {args: {desc: {pNext: {all: {commandId: $id}}}}}

  - name: one changed argument is one node
    region: one argument
    sequence:
      - call: zeCommandListUpdateMutableCommandsExp
        args: {desc: {pNext: [{argIndex: 1, argSize: 4, pArgValue: 10}]}}

  - name: two changed arguments are two nodes
    region: two arguments
    sequence:
      - call: zeCommandListUpdateMutableCommandsExp
        args: {desc: {pNext: {unordered: [{argIndex: 0, argSize: 8}, {argIndex: 1, pArgValue: 3}]}}}

  - name: a new range is a group count, a group size and an offset
    region: range
    sequence:
      - call: zeCommandListUpdateMutableCommandsExp
        args:
          desc:
            pNext: {unordered: [{pGroupCount: {groupCountX: 1}}, {groupSizeX: 2}, {offsetX: 2}]}

  - name: a kernel is swapped only on request, and before its arguments are set
    sequence:
      - {call: zeKernelCreate, args: {desc: {pKernelName: multiply}, phKernel: $multiply}}
      - call: urCommandBufferUpdateKernelLaunchExp
        args: {pUpdateKernelLaunch: [{hNewKernel: {not: null}}]}
      - {call: zeCommandListUpdateMutableCommandKernelsExp, args: {phKernels: [$multiply]}}
      - zeCommandListUpdateMutableCommandsExp
    count: {of: zeCommandListUpdateMutableCommandKernelsExp, is: 1}
