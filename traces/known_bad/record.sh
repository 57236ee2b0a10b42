#!/bin/sh
# Records the known-bad traces again. Run it in an environment that has callproof.
set -eu
cd "$(dirname "$0")/../../expectations"

record() { # NAME RUNTIME ADAPTER WORKLOAD [the workload's exit status]
  status=0
  callproof record --anonymous --runtime "$2" --adapter "$3" --device soft \
    -o "../traces/known_bad/$1.cptrace" -- python "$4" || status=$?
  [ "$status" = "${5:-0}" ]
}

record double_submit 2026.0.0 level_zero_v2 batching/twelve_flushes.py
record flush_in_capture 2026.2.1 level_zero_v2 graph_capture/batch_ending_commands.py
record captured_kernel_leak 2026.2.1 level_zero_v2 graph_capture/batched.py
record opencl_queue_leak 2026.2.1 opencl opencl_handles/queue_release.py
record lost_host_task 2026.2.1 level_zero_v2 batching/host_task.py 1
