// The zeCommandListAppend* functions: each checks its arguments and makes an operation of them.
#include "device.h"
#include "entry.h"
#include "graph.h"
#include "list.h"

namespace device {
namespace {

using Waits = ze_event_handle_t *;

Events noEvents() { return {nullptr, 0, nullptr}; }

std::byte *bytes(const void *address) {
    require(address, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    return static_cast<std::byte *>(const_cast<void *>(address));
}

void barrier(CommandList &list, Event *signal, uint32_t waitCount, Waits waits) {
    list.append(Marker{}, {signal, waitCount, waits});
}

void rangesBarrier(CommandList &list, uint32_t, const size_t *, const void *, Event *signal,
                   uint32_t waitCount, Waits waits) {
    barrier(list, signal, waitCount, waits);
}

void signalEvent(CommandList &list, Event &event) {
    list.append(Marker{"signal"}, {&event, 0, nullptr});
}

void waitOnEvents(CommandList &list, uint32_t waitCount, Waits waits) {
    list.append(Marker{"wait"}, {nullptr, waitCount, waits});
}

void resetEvent(CommandList &list, Event &event) {
    require(!event.counterBased());
    list.append(Reset{event.signal}, noEvents());
}

void copy(CommandList &list, void *to, const void *from, size_t size, Event *signal,
          uint32_t waitCount, Waits waits) {
    if (size == 0)
        return barrier(list, signal, waitCount, waits);
    list.append(Copy{{bytes(to), 0, 0, pin(to)}, {bytes(from), 0, 0, pin(from)}, size},
                {signal, waitCount, waits});
}

void copyWithParameters(CommandList &list, void *to, const void *from, size_t size,
                        const void *next, Event *signal, uint32_t waitCount, Waits waits) {
    requireOnlyChained(next, {});
    copy(list, to, from, size, signal, waitCount, waits);
}

void copyFromContext(CommandList &list, void *to, Context &, const void *from, size_t size,
                     Event *signal, uint32_t waitCount, Waits waits) {
    copy(list, to, from, size, signal, waitCount, waits);
}

Copy::Side corner(const void *base, const ze_copy_region_t &region, size_t rowPitch,
                  size_t slicePitch) {
    const size_t slices = region.depth ? region.originZ * slicePitch : 0; // Depth 0 means 2D.
    return {bytes(base) + region.originX + region.originY * rowPitch + slices, rowPitch, slicePitch,
            pin(base)};
}

void copyRegion(CommandList &list, void *to, const ze_copy_region_t &toRegion, uint32_t toPitch,
                uint32_t toSlicePitch, const void *from, const ze_copy_region_t &fromRegion,
                uint32_t fromPitch, uint32_t fromSlicePitch, Event *signal, uint32_t waitCount,
                Waits waits) {
    list.append(Copy{corner(to, toRegion, toPitch, toSlicePitch),
                     corner(from, fromRegion, fromPitch, fromSlicePitch), fromRegion.width,
                     fromRegion.height, std::max(fromRegion.depth, 1u)},
                {signal, waitCount, waits});
}

void fill(CommandList &list, void *address, const void *pattern, size_t patternSize, size_t size,
          Event *signal, uint32_t waitCount, Waits waits) {
    require(patternSize > 0 && (!list.copyOnly || patternSize <= maxCopyEngineFillPatternSize),
            ZE_RESULT_ERROR_INVALID_SIZE);
    const std::byte *first = bytes(pattern);
    list.append(Fill{bytes(address), size, {first, first + patternSize}, pin(address)},
                {signal, waitCount, waits});
}

void fillWithParameters(CommandList &list, void *address, const void *pattern, size_t patternSize,
                        size_t size, const void *next, Event *signal, uint32_t waitCount,
                        Waits waits) {
    requireOnlyChained(next, {});
    fill(list, address, pattern, patternSize, size, signal, waitCount, waits);
}

// There is only one memory, so a hint leaves nothing to move.
void prefetch(CommandList &list, const void *address, size_t) {
    require(isReachable(address));
    list.append(Marker{"prefetch"}, noEvents());
}

void advise(CommandList &list, Device &, const void *address, size_t, ze_memory_advice_t) {
    require(isReachable(address));
    list.append(Marker{"advice"}, noEvents());
}

void writeTimestamp(CommandList &list, uint64_t *address, Event *signal, uint32_t waitCount,
                    Waits waits) {
    list.append(WriteTimestamp{bytes(address), pin(address)}, {signal, waitCount, waits});
}

void queryTimestamps(CommandList &list, uint32_t count, ze_event_handle_t *events, void *address,
                     const size_t *offsets, Event *signal, uint32_t waitCount, Waits waits) {
    CopyTimestamps query{{}, pin(address)};
    for (size_t i = 0; const auto handle : array(events, count)) {
        const auto &source = Event::from(handle).signal;
        const size_t offset = offsets ? offsets[i] : i * sizeof(ze_kernel_timestamp_result_t);
        query.targets.emplace_back(source ? source : std::make_shared<Signal>(),
                                   bytes(address) + offset);
        ++i;
    }
    list.append(std::move(query), {signal, waitCount, waits});
}

void hostFunction(CommandList &list, ze_host_function_callback_t function, void *data, const void *,
                  Event *signal, uint32_t waitCount, Waits waits) {
    require(function, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    list.append(HostFunction{function, data}, {signal, waitCount, waits});
}

Launch prepare(const CommandList &list, const Kernel &kernel, const ze_group_count_t &groups) {
    require(!list.copyOnly, ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE);
    Launch launch = kernel.launch;
    launch.groupCount = groups;
    return launch;
}

void launchKernel(CommandList &list, Kernel &kernel, const ze_group_count_t &groups, Event *signal,
                  uint32_t waitCount, Waits waits) {
    list.append(prepare(list, kernel, groups), {signal, waitCount, waits});
}

void launchCooperative(CommandList &list, Kernel &kernel, const ze_group_count_t &groups,
                       Event *signal, uint32_t waitCount, Waits waits) {
    require(groups.groupCountX <= maxCooperativeGroups && groups.groupCountY <= 1 &&
            groups.groupCountZ <= 1);
    launchKernel(list, kernel, groups, signal, waitCount, waits);
}

Launch prepareIndirect(const CommandList &list, const Kernel &kernel,
                       const ze_group_count_t &groups) {
    requireSupport(list.mutableCommands.empty() ||
                   list.mutableCommands.back().index != list.commands.size());
    Launch launch = prepare(list, kernel, {});
    launch.indirectCount = &groups;
    launch.indirectPin = pin(&groups);
    return launch;
}

void launchIndirect(CommandList &list, Kernel &kernel, const ze_group_count_t &groups,
                    Event *signal, uint32_t waitCount, Waits waits) {
    list.append(prepareIndirect(list, kernel, groups), {signal, waitCount, waits});
}

void launchSeveral(CommandList &list, uint32_t most, ze_kernel_handle_t *kernels,
                   const uint32_t &count, const ze_group_count_t &groups, Event *signal,
                   uint32_t waitCount, Waits waits) {
    std::vector<Launch> launches; // All are checked before any is appended.
    for (uint32_t place = 0; const auto handle : array(kernels, most)) {
        Launch &launch =
            launches.emplace_back(prepareIndirect(list, Kernel::from(handle), (&groups)[place]));
        launch.kernelCount = &count;
        launch.kernelCountPin = pin(&count);
        launch.place = place++;
    }
    if (!liveCapture(list))
        list.checkSignal(signal);
    waitOnEvents(list, waitCount, waits);
    for (Launch &launch : launches)
        list.append(std::move(launch), noEvents());
    list.append(Marker{"signal"}, {signal, 0, nullptr});
}

void launchWithParameters(CommandList &list, Kernel &kernel, const ze_group_count_t &groups,
                          const void *next, Event *signal, uint32_t waitCount, Waits waits) {
    constexpr auto stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_APPEND_PARAM_COOPERATIVE_DESC;
    requireOnlyChained(next, {stype});
    const auto *desc =
        chained<const ze_command_list_append_launch_kernel_param_cooperative_desc_t>(next, stype);
    const auto launch = desc && desc->isCooperative ? launchCooperative : launchKernel;
    launch(list, kernel, groups, signal, waitCount, waits);
}

void launchWithArguments(CommandList &list, Kernel &kernel, ze_group_count_t groups,
                         ze_group_size_t size, void **arguments, const void *next, Event *signal,
                         uint32_t waitCount, Waits waits) {
    kernel.launch.setGroupSize(size.groupSizeX, size.groupSizeY, size.groupSizeZ);
    kernel.launch.setArguments(arguments);
    launchWithParameters(list, kernel, groups, next, signal, waitCount, waits);
}

} // namespace

Entries appendEntries() {
    return {
        ENTRY(zeCommandListAppendBarrier, barrier),
        ENTRY(zeCommandListAppendMemoryRangesBarrier, rangesBarrier),
        ENTRY(zeCommandListAppendSignalEvent, signalEvent),
        ENTRY(zeCommandListAppendWaitOnEvents, waitOnEvents),
        ENTRY(zeCommandListAppendEventReset, resetEvent),
        ENTRY(zeCommandListAppendMemoryCopy, copy),
        ENTRY(zeCommandListAppendMemoryCopyWithParameters, copyWithParameters),
        ENTRY(zeCommandListAppendMemoryCopyFromContext, copyFromContext),
        ENTRY(zeCommandListAppendMemoryCopyRegion, copyRegion),
        ENTRY(zeCommandListAppendMemoryFill, fill),
        ENTRY(zeCommandListAppendMemoryFillWithParameters, fillWithParameters),
        ENTRY(zeCommandListAppendMemoryPrefetch, prefetch),
        ENTRY(zeCommandListAppendMemAdvise, advise),
        ENTRY(zeCommandListAppendWriteGlobalTimestamp, writeTimestamp),
        ENTRY(zeCommandListAppendQueryKernelTimestamps, queryTimestamps),
        ENTRY(zeCommandListAppendHostFunction, hostFunction),
        ENTRY(zeCommandListAppendLaunchKernel, launchKernel),
        ENTRY(zeCommandListAppendLaunchCooperativeKernel, launchCooperative),
        ENTRY(zeCommandListAppendLaunchKernelIndirect, launchIndirect),
        ENTRY(zeCommandListAppendLaunchMultipleKernelsIndirect, launchSeveral),
        ENTRY(zeCommandListAppendLaunchKernelWithParameters, launchWithParameters),
        ENTRY(zeCommandListAppendLaunchKernelWithArguments, launchWithArguments),
    };
}

} // namespace device
