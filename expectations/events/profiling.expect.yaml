# Only a queue with profiling pays for events with timestamps.
workload:
  run: [python, profiling.py]
matrix:
  adapter: [level_zero_v1, level_zero_v2]
requires:
  executes: true
rules: all

expect:
  - name: without profiling there are no timestamps
    region: plain
    sequence:
      - {call: urEventGetProfilingInfo, result: UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE}
    never: &with_timestamps
      call: [zeEventPoolCreate, zexCounterBasedEventCreate2]
      args:
        desc:
          flags:
            has:
              any_of:
                - ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP
                - ZEX_COUNTER_BASED_EVENT_FLAG_KERNEL_TIMESTAMP

  - name: with profiling the times come from the command's own event
    region: profiled
    sequence:
      - *with_timestamps
      - {call: zeCommandListAppendMemoryFill, args: {signals: $event}}
      - {call: zeEventQueryKernelTimestamp, args: {hEvent: $event}}
