#include "event.h"

#include "config.h"
#include "device.h"
#include "entry.h"
#include "graph.h"
#include "scheduler.h"

namespace device {
namespace {

constexpr uint32_t listKinds =
    ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE | ZE_EVENT_COUNTER_BASED_FLAG_NON_IMMEDIATE;
constexpr uint32_t timestampKinds =
    ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP | ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP;

uint32_t withListKind(uint32_t flags) {
    return flags & listKinds ? flags : flags | ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE;
}

void createPool(Context &context, const ze_event_pool_desc_t &desc, uint32_t deviceCount,
                ze_device_handle_t *devices, ze_event_pool_handle_t &handle) {
    std::ranges::for_each(array(devices, deviceCount), Device::from);
    require(desc.count > 0, ZE_RESULT_ERROR_INVALID_SIZE);
    const auto *counter = chained<const ze_event_pool_counter_based_exp_desc_t>(
        desc.pNext, ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC);
    const bool ipc = desc.flags & ZE_EVENT_POOL_FLAG_IPC;
    requireSupport(!counter || (!ipc && config().offers(extension::counterPools)));
    const auto slots = ipc ? SharedSlots::create(desc.count) : nullptr;
    EventPool &pool = EventPool::create();
    pool.slots = slots;
    pool.context = context.handle();
    pool.flags = desc.flags;
    pool.count = desc.count;
    pool.counterFlags = counter ? withListKind(counter->flags & listKinds) : 0;
    handle = pool.handle();
}

void getPoolContext(EventPool &pool, ze_context_handle_t &context) { context = pool.context; }

void getPoolFlags(EventPool &pool, ze_event_pool_flags_t &flags) { flags = pool.flags; }

void createInPool(EventPool &pool, const ze_event_desc_t &desc, ze_event_handle_t &handle) {
    require(desc.index < pool.count);
    Event &event = Event::create();
    event.pool = pool.handle();
    event.counterFlags = pool.counterFlags;
    event.timed = pool.flags & (ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP |
                                ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP);
    event.signalScope = desc.signal;
    event.waitScope = desc.wait;
    if (!event.counterBased())
        event.bind();
    if (pool.slots)
        pool.slots->attach(*event.signal, desc.index);
    if (pool.slots && !pool.imported) // The owner may have signalled it already.
        event.signal->reached = 0;
    handle = event.handle();
}

// The core descriptor and the driver's older one have the same layout.
template <class Desc>
void createCounterBased(Context &, Device &, const Desc *given, ze_event_handle_t &handle) {
    ze_event_counter_based_desc_t desc{};
    desc.flags = listKinds | ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE;
    static_assert(sizeof desc == sizeof *given);
    if (given)
        std::memcpy(&desc, given, sizeof desc);
    const bool ipc = desc.flags & ZE_EVENT_COUNTER_BASED_FLAG_IPC;
    require(!ipc || !(desc.flags & timestampKinds));
    if (config().strict()) {
        require(desc.flags < 2 * ZE_EVENT_COUNTER_BASED_FLAG_GRAPH_EXTERNAL,
                ZE_RESULT_ERROR_INVALID_ENUMERATION);
        require((desc.flags & timestampKinds) != timestampKinds);
    }
    requireOnlyChained(desc.pNext, {ZE_STRUCTURE_TYPE_EVENT_SYNC_MODE_DESC});
    const auto slots = ipc ? SharedSlots::create(1) : nullptr;
    Event &event = Event::create();
    event.counterFlags = withListKind(desc.flags);
    event.timed = desc.flags & timestampKinds;
    event.signalScope = desc.signal;
    event.waitScope = desc.wait;
    if ((event.slots = slots)) {
        slots->attach(*event.bind(), 0);
        event.signal->promised = event.signal->reached = 1; // A new one reads as complete.
    }
    handle = event.handle();
}

void hostSignal(Event &event) {
    requireSupport(!event.counterBased());
    event.signal->reached = 1;
    event.signal->start = event.signal->end = timestamp();
    scheduler::advance();
}

void hostReset(Event &event) {
    requireSupport(!event.counterBased());
    event.signal->reached = 0;
}

ze_result_t waitFor(const Event &event, uint64_t timeout) {
    return event.signal ? scheduler::wait(event.signal, timeout) : scheduler::status();
}

ze_result_t hostSynchronize(Event &event, uint64_t timeout) {
    return liveCapture(event) ? refuseWaitInCapture() : waitFor(event, timeout);
}

ze_result_t queryStatus(Event &event) { return waitFor(event, 0); }

ze_result_t queryKernelTimestamp(Event &event, ze_kernel_timestamp_result_t &result) {
    const auto signal = event.signal;
    const ze_result_t status = waitFor(event, 0);
    if (status == ZE_RESULT_SUCCESS)
        result = kernelTimestamps(signal ? *signal : Signal{});
    return status;
}

// A command runs in one piece, even on a card of several tiles. This query does not ask whether
// it has ended.
void queryTimestamps(Event &event, Device &, uint32_t &count,
                     ze_kernel_timestamp_result_t *results) {
    std::ranges::fill(enumerate(count, results, 1),
                      kernelTimestamps(event.signal ? *event.signal : Signal{}));
}

ze_result_t querySynchronized(Event &event, Device &, uint32_t &count,
                              ze_event_query_kernel_timestamps_results_ext_properties_t *results) {
    if (enumerate(count, results, 1).empty())
        return ZE_RESULT_SUCCESS;
    ze_kernel_timestamp_result_t ticks;
    if (const auto status = queryKernelTimestamp(event, ticks))
        return status;
    if (results->pKernelTimestampsBuffer)
        *results->pKernelTimestampsBuffer = ticks;
    // The device's clock is the host's.
    const ze_synchronized_timestamp_data_ext_t span{ticks.global.kernelStart,
                                                    ticks.global.kernelEnd};
    if (results->pSynchronizedTimestampsBuffer)
        *results->pSynchronizedTimestampsBuffer = {span, span};
    return ZE_RESULT_SUCCESS;
}

void getPool(Event &event, ze_event_pool_handle_t &pool) { pool = event.pool; }

void getSignalScope(Event &event, ze_event_scope_flags_t &scope) { scope = event.signalScope; }

void getWaitScope(Event &event, ze_event_scope_flags_t &scope) { scope = event.waitScope; }

void getCounterFlags(Event &event, ze_event_counter_based_flags_t &flags) {
    flags = event.counterFlags;
}

} // namespace

std::shared_ptr<Signal> Event::bind() {
    if ((counterBased() && !slots) || !signal) {
        signal = std::make_shared<Signal>();
        signal->counting = counterBased();
        signal->timed = timed;
        signal->owner = handle();
    }
    return signal;
}

Entries eventEntries() {
    return {
        ENTRY(zeEventPoolCreate, createPool),
        ENTRY(zeEventPoolDestroy, EventPool::destroy),
        ENTRY(zeEventPoolGetContextHandle, getPoolContext),
        ENTRY(zeEventPoolGetFlags, getPoolFlags),
        ENTRY(zeEventCreate, createInPool),
        ENTRY_OF(extension::counterEvents, zeEventCounterBasedCreate,
                 createCounterBased<ze_event_counter_based_desc_t>),
        ENTRY_OF(extension::counterEvents, zexCounterBasedEventCreate2,
                 createCounterBased<zex_counter_based_event_desc_t>),
        ENTRY(zeEventDestroy, Event::destroy),
        ENTRY(zeEventHostSignal, hostSignal),
        ENTRY(zeEventHostReset, hostReset),
        ENTRY(zeEventHostSynchronize, hostSynchronize),
        ENTRY(zeEventQueryStatus, queryStatus),
        ENTRY(zeEventQueryKernelTimestamp, queryKernelTimestamp),
        ENTRY(zeEventQueryTimestampsExp, queryTimestamps),
        ENTRY(zeEventQueryKernelTimestampsExt, querySynchronized),
        ENTRY(zeEventGetEventPool, getPool),
        ENTRY(zeEventGetSignalScope, getSignalScope),
        ENTRY(zeEventGetWaitScope, getWaitScope),
        ENTRY(zeEventGetCounterBasedFlags, getCounterFlags),
    };
}

} // namespace device
