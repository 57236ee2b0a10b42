# On OpenCL, a UR handle is an object of its own that holds one reference to the OpenCL object.
workload:
  run: [python, handles.py]
matrix:
  adapter: [opencl]
rules: all

expect:
  - name: OpenCL is given its own handles, never those of UR
    sequence:
      - {call: urQueueCreate, args: {phQueue: $ur_queue}}
      - {call: clCreateCommandQueue*, args: {returned: $queue}}
      - {call: urMemBufferCreate, args: {phBuffer: $ur_buffer}}
      - {call: clCreateBuffer, args: {returned: $buffer}}
      - {call: urKernelCreate, args: {phKernel: $ur_kernel}}
      - {call: clCreateKernel, args: {returned: $kernel}}
      - {call: +ur-launch, args: {phEvent: $ur_event}}
      - {call: +cl-launch, args: {command_queue: $queue, kernel: $kernel, event: $event}}
      - {call: clEnqueueReadBuffer, args: {buffer: $buffer, waits: [$event]}}
    never:
      - {call: cl*, args: {command_queue: $ur_queue}}
      - {call: cl*, args: {buffer: $ur_buffer}}
      - {call: cl*, args: {kernel: $ur_kernel}}
      - {call: cl*, args: {waits: {has: $ur_event}}}

  - name: a retain, and any release but the last, stay within UR
    region: retain and release
    count: {of: ur*Retain, is: 6}
    never: cl*

  - name: the last release makes one OpenCL release
    region: last release
    expect:
      - inside: ur*Release
        count: {of: clRelease*, is: 1}

  - name: a native handle is the one that OpenCL made
    sequence:
      - {call: clCreateContext, args: {returned: $context}}
      - {call: clCreateCommandQueue*, args: {returned: $queue}}
      - {call: clCreateBuffer, args: {returned: $buffer}}
      - {call: clCreateProgramWithIL, args: {returned: $program}}
      - {call: clCreateKernel, args: {returned: $kernel}}
      - {call: +cl-launch, args: {event: $event}}
      - any_order:
          - {call: urContextGetNativeHandle, args: {phNativeContext: $context}}
          - {call: urQueueGetNativeHandle, args: {phNativeQueue: $queue}}
          - {call: urMemGetNativeHandle, args: {phNativeMem: $buffer}}
          - {call: urProgramGetNativeHandle, args: {phNativeProgram: $program}}
          - {call: urKernelGetNativeHandle, args: {phNativeKernel: $kernel}}
          - {call: urEventGetNativeHandle, args: {phNativeEvent: $event}}

  - name: a borrowed native handle survives the round trip, and is not released
    region: borrowed round trip
    sequence: &round_trip
      - {call: urQueueCreateWithNativeHandle, args: {hNativeQueue: $native, phQueue: $twin}}
      - {call: urQueueGetNativeHandle, args: {hQueue: $twin, phNativeQueue: $native}}
      - {call: clFinish, args: {command_queue: $native}}
      - {call: urQueueRelease, args: {hQueue: $twin}}
    never: clRelease*

  - name: an owned one is released with its UR handle
    region: owned round trip
    sequence: *round_trip
    count: {of: {call: clReleaseCommandQueue, args: {command_queue: $native}}, is: 1}

  - name: a child keeps its context alive
    region: parent before child
    sequence:
      - {call: clCreateContext, args: {returned: $context}}
      - urContextRelease
      - {call: clReleaseContext, args: {context: $context}, inside: urMemRelease}
    exact: true
