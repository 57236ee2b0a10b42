"""Each fault is committed by a real program, and its clean twin gives nothing at all."""

from dataclasses import replace
from functools import cache

import pytest

from callproof import rules
from callproof.api.semantics import Aspect
from callproof.objects import Allocations

# For each scenario: the rule that it breaks, and the function whose call is blamed.
ZE_ORDER = {
    "wait_without_signal": ("events.never-signalled", "AppendMemoryFill"),
    "signal_in_unsubmitted_list": ("events.never-signalled", "zeEventHostSynchronize"),
    "counter_signal_in_unsubmitted_list": ("events.never-signalled", "AppendMemoryFill"),
    "fence_never_submitted": ("events.never-signalled", "zeFenceHostSynchronize"),
    "cycle_of_two_lists": ("events.wait-cycle", "AppendMemoryFill"),
    "signal_behind_its_own_wait": ("events.wait-cycle", "AppendWaitOnEvents"),
    "signal_behind_a_waiting_command": ("events.wait-cycle", "AppendMemoryFill"),
    "destroy_pending_event": ("events.destroyed-while-pending", "zeEventDestroy"),
    "destroy_event_with_pending_wait": ("events.destroyed-while-pending", "zeEventDestroy"),
    "reset_under_barrier": ("events.reset-while-pending", "zeEventHostReset"),
    "reset_under_held_barrier": ("events.reset-while-pending", "zeEventHostReset"),
    "reset_from_another_list": ("events.reset-while-pending", "AppendEventReset"),
    "second_signal": ("events.reused-while-pending", "AppendMemoryFill"),
    "second_run_without_reset": ("events.stale-signal", "AppendMemoryCopy"),
    "fence_without_reset": ("events.stale-signal", "zeFenceHostSynchronize"),
    "wait_ahead_of_reset": ("events.stale-signal", "AppendMemoryFill"),
    "append_after_close": ("command-lists.append-to-closed", "AppendMemoryFill"),
    "close_twice": ("command-lists.double-close", "zeCommandListClose"),
    "submit_open": ("command-lists.submit-open", "ExecuteCommandLists"),
    "submit_to_other_group": ("command-lists.wrong-target", "ExecuteCommandLists"),
    "resubmit": ("command-lists.resubmitted-while-running", "ExecuteCommandLists"),
    "reset_running": ("command-lists.reset-while-running", "zeCommandListReset"),
    "destroy_running": ("command-lists.destroyed-while-running", "zeCommandListDestroy"),
    "update_running": ("command-lists.updated-while-running", "SignalEventExp"),
    "kernel_on_copy_list": ("command-lists.kernel-on-copy-list", "LaunchKernel"),
    "kernel_on_known_copy_list": ("command-lists.kernel-on-copy-list", "LaunchKernel"),
    "submit_to_known_copy_group": ("command-lists.wrong-target", "ExecuteCommandLists"),
    "wait_for_capturing_device": ("capture.host-wait", "zeDeviceSynchronize"),
    "capture_begun_twice": ("capture.interrupted", "BeginGraphCaptureExp"),
    "flush_in_capture": ("capture.flush", "AppendCommandListsExp"),
    "wait_for_capturing_list": ("capture.host-wait", "zeCommandListHostSynchronize"),
    "wait_for_captured_event": ("capture.host-wait", "zeEventHostSynchronize"),
    "poll_captured_event": ("capture.poll", "zeEventQueryStatus"),
    "signal_captured_event": ("capture.escaped-command", "AppendMemoryFill"),
    "replay_in_capture": ("capture.escaped-command", "AppendGraphExp"),
    "reset_capturing_list": ("capture.interrupted", "zeCommandListReset"),
    "fork_without_join": ("capture.unjoined-fork", "EndGraphCaptureExp"),
    "capture_of_the_wrong_list": ("capture.empty", "AppendMemoryFill"),
    "capture_left_open": ("capture.never-ended", "BeginGraphCaptureExp"),
    "recycled_counter_event": None,
    "rounds_queued_ahead": None,
    "signal_from_another_thread": None,
    "completion_by_polling": None,
}
ZE_MISUSE = {
    "two_events_in_one_slot": ("events.shared-slot", "zeEventCreate"),
    "gate_left_open": ("events.stale-signal", "AppendMemoryFill"),
    "host_signals_over_a_held_signal": ("events.reused-while-pending", "zeEventHostSignal"),
    "counter_event_reset": ("events.counter-misuse", "zeEventHostReset"),
    "counter_event_out_of_order": ("events.counter-misuse", "AppendMemoryFill"),
    "fence_of_another_queue": ("command-lists.wrong-target", "ExecuteCommandLists"),
    "wait_for_another_device": ("memory.freed-in-use", "zeMemFree"),
    "gate_opened_twice": None,
}
ZE_OBJECTS = {
    "forgotten_list": ("lifetimes.alive-at-exit", "zeCommandListCreate"),
    "destroy_twice": ("lifetimes.double-release", "zeCommandListDestroy"),
    "free_twice": ("lifetimes.double-release", "zeMemFree"),
    "use_destroyed_event": ("lifetimes.use-after-release", "zeEventHostSignal"),
    "pool_before_its_event": ("lifetimes.use-after-release", "zeEventDestroy"),
    "context_before_its_list": ("lifetimes.outlived-context", "zeCommandListDestroy"),
    "destroy_running_kernel": ("lifetimes.destroyed-in-use", "zeKernelDestroy"),
    "free_under_fill": ("memory.freed-in-use", "zeMemFree"),
    "free_under_kernel": ("memory.freed-in-use", "zeMemFree"),
    "free_before_submission": ("memory.freed-in-use", "zeMemFree"),
    "fill_after_free": ("memory.use-after-free", "AppendMemoryFill"),
    "free_of_the_middle": ("memory.bad-free", "zeMemFree"),
    "copy_past_the_end": ("memory.out-of-bounds", "AppendMemoryCopy"),
    "fill_before_the_start": ("memory.out-of-bounds", "AppendMemoryFill"),
    "fill_just_after_the_end": ("memory.out-of-bounds", "AppendMemoryFill"),
    "timestamp_past_the_end": ("memory.out-of-bounds", "AppendWriteGlobalTimestamp"),
    "copy_over_its_source": ("memory.overlapping-copy", "AppendMemoryCopy"),
    "free_of_no_allocation": ("memory.bad-free", "zeMemFree"),
    "rows_past_the_end": ("memory.out-of-bounds", "AppendMemoryCopyRegion"),
    "interleaved_columns": ("memory.race", "AppendMemoryCopyRegion"),
    "copy_ahead_of_its_wait": ("memory.race", "AppendMemoryCopy"),
    "out_of_order_list": ("memory.race", "AppendMemoryCopy"),
    "overwrite_while_read": ("memory.race", "AppendMemoryFill"),
    "race_on_host_memory": ("memory.race", "AppendMemoryCopy"),
    "timestamps_past_the_end": ("memory.out-of-bounds", "AppendQueryKernelTimestamps"),
    "timestamps_at_an_offset": ("memory.out-of-bounds", "AppendQueryKernelTimestamps"),
    "free_under_timestamp_query": ("memory.freed-in-use", "zeMemFree"),
    "destroy_under_timestamp_query": ("events.destroyed-while-pending", "zeEventDestroy"),
    "reset_under_timestamp_query": ("events.reset-while-pending", "zeEventHostReset"),
    "group_counts_written_elsewhere": ("memory.race", "LaunchKernelIndirect"),
    "group_counts_freed": ("memory.freed-in-use", "zeMemFree"),
    "completion_by_timestamp": None,
    "counter_event_and_failed_create": None,
    "reused_addresses": None,
    "waiting_frees": None,
}
ZE_MEMORY = {
    "unmap_under_fill": ("memory.freed-in-use", "zeVirtualMemUnmap"),
    "destroy_physical_under_fill": ("memory.freed-in-use", "zePhysicalMemDestroy"),
    "free_reservation_under_fill": ("memory.freed-in-use", "zeVirtualMemFree"),
    "fill_after_unmap": ("memory.use-after-free", "AppendMemoryFill"),
    "fill_past_the_mapping": ("memory.not-mapped", "AppendMemoryFill"),
    "copy_from_inside_freed_memory": ("memory.use-after-free", "AppendMemoryCopy"),
    "put_after_free": ("lifetimes.stale-ipc-handle", "zeMemPutIpcHandle"),
    "open_after_free": ("lifetimes.stale-ipc-handle", "zeMemOpenIpcHandle"),
    "open_after_the_pool": ("lifetimes.stale-ipc-handle", "zeEventPoolOpenIpcHandle"),
    "close_under_fill": ("memory.freed-in-use", "zeMemCloseIpcHandle"),
}
UR = {
    "forgotten_event": ("lifetimes.alive-at-exit", "urEnqueueUSMFill"),
    "event_after_release": ("lifetimes.use-after-release", "urEventWait"),
    "free_under_fill": ("memory.freed-in-use", "urUSMFree"),
    "free_under_kernel": ("memory.freed-in-use", "urUSMFree"),
    "free_under_repeated_kernel": ("memory.freed-in-use", "urUSMFree"),
    "free_under_repeated_fill": ("memory.freed-in-use", "urUSMFree"),
    "repeated_fill_on_less_memory": ("memory.out-of-bounds", "urEnqueueUSMFill"),
    "repeated_fill_after_free": ("memory.use-after-free", "urEnqueueUSMFill"),
    "repeated_fills_in_no_order": ("memory.race", "AppendMemoryFill"),
    "repeated_kernel_on_less_memory": (
        "memory.out-of-bounds",
        "zeCommandListAppendLaunchKernelWithArguments",
    ),
    "fill_after_free": ("memory.use-after-free", "urEnqueueUSMFill"),
    "copy_into_the_slab": ("memory.out-of-bounds", "urEnqueueUSMMemcpy"),
    "fill_beside_an_allocation": ("memory.out-of-bounds", "urEnqueueUSMFill"),
    "enqueued_free_on_another_queue": ("memory.freed-in-use", "urEnqueueUSMFreeExp"),
    "rectangle_past_a_buffer": ("memory.out-of-bounds", "urEnqueueMemBufferReadRect"),
    "release_twice": ("lifetimes.double-release", "urEventRelease"),
    "fill_past_a_buffer": ("memory.out-of-bounds", "urEnqueueMemBufferFill"),
    "two_queues": ("memory.race", "AppendMemoryCopy"),
    "kernels_on_one_buffer": ("memory.race", "LaunchKernel"),
    "marker_without_a_wait_list": ("waits.returned-early", "urEventWait"),
    "kernel_that_loses_the_device": ("results.device-lost", "Synchronize"),
    "queue_found_empty": None,
    "copy_after_kernel": None,
    "barrier": None,
    "mapping_where_an_allocation_was": None,
}
OPENCL = {
    "user_event_never_set": ("events.never-signalled", "clEnqueueFillBuffer"),
    "out_of_order_queue": ("memory.race", "clEnqueueCopyBuffer"),
    "free_under_fill": ("memory.freed-in-use", "clSVMFree"),
    "read_past_a_buffer": ("memory.out-of-bounds", "clEnqueueReadBuffer"),
    "sub_buffer_and_its_parent": ("memory.race", "clEnqueueFillBuffer"),
    "interleaved_rectangles": ("memory.race", "clEnqueueCopyBufferRect"),
    "free_on_another_queue": ("memory.freed-in-use", "clEnqueueSVMFree"),
    "fill_behind_an_enqueued_free": ("memory.use-after-free", "clEnqueueSVMMemFill"),
    "completion_by_profiling": ("memory.race", "clEnqueueFillBuffer"),
    "padded_rows_past_the_end": ("memory.out-of-bounds", "clEnqueueWriteImage"),
    "image_past_a_buffer": ("memory.out-of-bounds", "clEnqueueCopyImageToBuffer"),
    "image_from_a_buffer_being_filled": ("memory.race", "clEnqueueCopyBufferToImage"),
    "kernel_on_a_sub_buffer": ("memory.race", "clEnqueueNDRangeKernel"),
    "kernel_past_a_buffer": ("memory.out-of-bounds", "clEnqueueNDRangeKernel"),
    "forgotten_retain": ("lifetimes.alive-at-exit", "clCreateBuffer"),
    "queue_after_release": ("lifetimes.use-after-release", "clFlush"),
}
ZE_IMAGES = {
    "release_imported_under_copy": ("memory.freed-in-use", "ReleaseImportedPointer"),
    "image_past_the_end": ("memory.out-of-bounds", "AppendImageCopyToMemory"),
    "region_past_the_end": ("memory.out-of-bounds", "AppendImageCopyFromMemory"),
    "free_under_image_copy": ("memory.freed-in-use", "zeMemFree"),
    "image_of_another_context": ("ownership.foreign-context", "AppendImageCopyToMemory"),
    "pool_shared_without_the_flag": ("events.not-shareable", "zeEventPoolGetIpcHandle"),
}
CONTEXT, DEVICE = "ownership.foreign-context", "ownership.foreign-device"
ZE_OWNERS = {
    "fill_of_another_context": (CONTEXT, "AppendMemoryFill"),
    "argument_of_another_context": (CONTEXT, "LaunchKernel"),
    "prefetch_of_another_context": (CONTEXT, "AppendMemoryPrefetch"),
    "free_in_another_context": (CONTEXT, "zeMemFree"),
    "copy_from_the_wrong_context": (CONTEXT, "CopyFromContext"),
    "wait_for_another_context": (CONTEXT, "AppendMemoryFill"),
    "kernel_of_another_context": (CONTEXT, "LaunchKernel"),
    "list_of_another_context": (CONTEXT, "ExecuteCommandLists"),
    "list_of_another_device": (DEVICE, "ExecuteCommandLists"),
    "kernel_of_another_device": (DEVICE, "LaunchKernel"),
    "device_outside_the_pool": (DEVICE, "AppendMemoryFill"),
    "device_outside_the_context": (DEVICE, "zeCommandListCreate"),
    "peer_never_asked_for": ("ownership.peer-unchecked", "AppendMemoryCopy"),
    "copy_from_a_denied_peer": ("ownership.peer-denied", "AppendMemoryCopy"),
    "argument_on_a_denied_peer": ("ownership.peer-denied", "LaunchKernel"),
    "argument_of_another_thread": ("ownership.shared-kernel", "LaunchKernel"),
    "group_size_of_another_thread": ("ownership.shared-kernel", "LaunchKernel"),
    "host_wait_unseen": ("events.not-host-visible", "zeEventHostSynchronize"),
    "host_signal_unseen": ("events.not-host-visible", "zeEventHostSignal"),
    "counter_poll_unseen": ("events.not-host-visible", "zeEventQueryStatus"),
    "timestamps_without_the_flag": ("events.no-timestamps", "zeEventQueryKernelTimestamp"),
    "appended_query_without_the_flag": ("events.no-timestamps", "AppendQueryKernelTimestamps"),
    "index_past_the_count": ("events.bad-index", "zeEventCreate"),
    "counter_on_a_regular_list": ("events.wrong-list-type", "AppendMemoryFill"),
    "what_devices_may_share": None,
    "threads_that_agree": None,
}
UR_OWNERS = {
    "copy_to_another_context": (CONTEXT, "urEnqueueUSMMemcpy"),
    "wait_for_another_context": (CONTEXT, "urEnqueueUSMFill"),
    "buffer_of_another_context": (CONTEXT, "urEnqueueMemBufferRead"),
    "device_outside_the_context": (DEVICE, "urQueueCreate"),
    "kernel_built_for_another_device": (DEVICE, "urEnqueueKernelLaunch"),
    "peer_never_enabled": ("ownership.peer-unchecked", "urEnqueueKernelLaunch"),
    "peer_disabled_again": ("ownership.peer-denied", "urEnqueueKernelLaunch"),
    "profiling_without_the_flag": ("events.no-profiling", "urEventGetProfilingInfo"),
    "what_contexts_may_share": None,
}
CL_OWNERS = {
    "buffer_of_another_context": (CONTEXT, "clEnqueueFillBuffer"),
    "argument_of_another_context": (CONTEXT, "clSetKernelArg"),
    "wait_for_two_contexts": (CONTEXT, "clWaitForEvents"),
    "svm_of_another_context": (CONTEXT, "clEnqueueSVMMemFill"),
    "profiling_without_the_flag": ("events.no-profiling", "clGetEventProfilingInfo"),
    "argument_of_another_thread": ("ownership.shared-kernel", "clEnqueueNDRangeKernel"),
    "wait_through_two_queues": ("waits.never-submitted", "clFinish"),
    "flush_before_the_work": ("waits.never-submitted", "clEnqueueReadBuffer"),
    "loop_of_polls": ("waits.never-submitted", "clGetEventInfo"),
    "poll_and_then_wait": None,
    "wait_for_both_queues": None,
}
TWO_DEVICES = {"CALLPROOF_DEVICE_COUNT": "2"}
ZE_KERNELS = {
    "kernel_reads_kernel": ("memory.race", "LaunchKernel"),
    "copy_reads_kernel": ("memory.race", "AppendMemoryCopy"),
    "kernel_overwrites_copy": ("memory.race", "LaunchKernel"),
    "interleaved_kernels": ("memory.race", "LaunchKernel"),
    "atomic_and_plain": ("memory.race", "LaunchKernel"),
    "replayed_kernel": ("memory.race", "AppendMemoryFill"),
    "arguments_at_the_launch": ("memory.race", "LaunchKernelWithArguments"),
    "free_under_struct": ("memory.freed-in-use", "zeMemFree"),
    "free_under_end_pointer": ("memory.freed-in-use", "zeMemFree"),
    "evict_under_kernel": ("memory.freed-in-use", "zeContextEvictMemory"),
    "freed_pointer_in_struct": ("memory.use-after-free", "LaunchKernel"),
    "kernel_past_the_end": ("memory.out-of-bounds", "LaunchKernel"),
    "kernel_before_the_start": ("memory.out-of-bounds", "LaunchKernel"),
    "unnamed_device_memory": ("memory.not-resident", "LaunchKernel"),
    "struct_without_the_flag": ("memory.not-resident", "LaunchKernel"),
    "loaded_pointer_without_residency": ("memory.not-resident", "LaunchKernel"),
}
PROGRAMS = {
    "ze_kernels.py": (ZE_KERNELS, {}),
    "ze_images.py": (ZE_IMAGES, {"device": "intel-sim"}),
    "ze_order.py": (ZE_ORDER, {}),
    "ze_misuse.py": (ZE_MISUSE, {"env": TWO_DEVICES}),
    "ze_objects.py": (ZE_OBJECTS, {}),
    "ze_memory.py": (ZE_MEMORY, {}),
    "ur_faults.py": (UR, {"adapter": "level_zero_v2"}),
    "cl_faults.py": (OPENCL, {"adapter": "opencl"}),
    "ze_owners.py": (ZE_OWNERS, {"env": TWO_DEVICES | {"CALLPROOF_DEVICE_PEER_ACCESS": "0"}}),
    "ur_owners.py": (UR_OWNERS, {"adapter": "level_zero_v2", "env": TWO_DEVICES}),
    "cl_owners.py": (CL_OWNERS, {"adapter": "opencl"}),
}
ALL = [(name, scenario) for name, (table, _) in PROGRAMS.items() for scenario in table]
FAULTS = [(name, scenario) for name, scenario in ALL if PROGRAMS[name][0][scenario]]


def each(cases):
    """One worker takes all cases of a program, which is then recorded only once."""
    grouped = [pytest.param(*it, marks=pytest.mark.xdist_group(it[0])) for it in cases]
    return pytest.mark.parametrize(("name", "scenario"), grouped)


@pytest.fixture(scope="module")
def traces(scenarios, needs):
    @cache
    def of(name):
        table, options = PROGRAMS[name]
        if options.get("device") == "intel-sim":
            needs("intel-opencl-icd")
        cases = [f"{it}:clean" for it in table] + [f"{it}:faulty" for it in table if table[it]]
        return scenarios(name, cases, **options)

    return of


@each(FAULTS)
def test_the_fault_is_found(traces, found, name, scenario):
    rule, blamed = PROGRAMS[name][0][scenario]
    trace = traces(name)[f"{scenario}:faulty"]
    finding = found(trace)[rule]
    assert blamed in trace[finding.calls[0]].name
    refused = rule == "memory.out-of-bounds" and trace[finding.calls[0]].failed
    assert finding.severity == ("warning" if refused else rules.RULES[rule].severity)
    assert "0x" not in finding.message
    assert "unknown" not in finding.message


@each(ALL)
def test_the_clean_twin_gives_nothing(traces, found, name, scenario):
    assert found(traces(name)[f"{scenario}:clean"]) == {}


@each([it for it in FAULTS if "repeated" in it[1]])
def test_a_loop_is_blamed_with_the_allocation_of_its_last_round(traces, found, name, scenario):
    trace = traces(name)[f"{scenario}:faulty"]
    made = trace[trace.named("urUSMDeviceAlloc")[-1]]
    last = Allocations.of(trace).meant(made, made.args["ppMem"])
    assert last.name in found(trace)[PROGRAMS[name][0][scenario][0]].message


def worth_hiding():
    """Any filter leaves a rule undecided that inspects all calls, so one scenario does for it."""
    chosen = {}
    for name, scenario in FAULTS:
        rule = rules.RULES[PROGRAMS[name][0][scenario][0]]
        key = rule if Aspect.CALLS in rule.inspects else (name, scenario)
        chosen.setdefault(key, (name, scenario))
    return list(chosen.values())


@each(worth_hiding())
def test_hiding_any_one_function_passes_no_fault(traces, without, name, scenario):
    rule, _ = PROGRAMS[name][0][scenario]
    whole = traces(name)[f"{scenario}:faulty"]
    for function in {call.name for call in whole}:
        trace = without(whole, whole.named(function))
        trace.info = replace(whole.info, skip=(function,))
        (verdict,) = rules.check(trace, [rule])
        assert verdict.status == "undecided" or verdict.findings, function


@each(FAULTS)
def test_forgetting_at_every_call_changes_no_finding(traces, forgetful, name, scenario):
    forgetful(traces(name)[f"{scenario}:faulty"])
