// Command queues and their fences.
#include "device.h"
#include "entry.h"
#include "list.h"

namespace device {
namespace {

struct Queue : Object<Queue, ze_command_queue_handle_t> {
    ze_command_queue_desc_t desc;
    bool copyOnly;
    std::shared_ptr<Stream> stream;
};

struct Fence : Object<Fence, ze_fence_handle_t> {
    std::shared_ptr<Signal> signal;

    // Each submission has its own signal, so an earlier one cannot set the fence after a reset.
    void rebind() {
        signal = std::make_shared<Signal>();
        signal->kind = "fence";
        signal->owner = handle();
    }
};

void createQueue(Context &, Device &device, const ze_command_queue_desc_t &desc,
                 ze_command_queue_handle_t &handle) {
    const bool copyOnly = isCopyOnly(desc.ordinal, desc.index);
    Queue &queue = Queue::create();
    queue.desc = desc;
    queue.copyOnly = copyOnly;
    queue.stream = Stream::create("queue", queue.handle(), device.handle(), desc);
    handle = queue.handle();
}

ze_result_t executeLists(Queue &queue, uint32_t count, ze_command_list_handle_t *handles,
                         Fence *fence) {
    const auto stream = queue.stream;
    const bool synchronous = queue.desc.mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    submitLists(*stream, executableLists(count, handles, queue.copyOnly));
    if (fence) {
        fence->rebind();
        scheduler::submit(*stream, {Marker{"fence"}, {}, fence->signal});
    }
    scheduler::advance();
    return synchronous ? scheduler::wait(*stream, scheduler::forever) : scheduler::status();
}

ze_result_t synchronize(Queue &queue, uint64_t timeout) {
    return scheduler::wait(*queue.stream, timeout);
}

template <auto field>
void get(Queue &queue, std::remove_cvref_t<decltype(queue.desc.*field)> &value) {
    value = queue.desc.*field;
}

void createFence(Queue &, const ze_fence_desc_t &desc, ze_fence_handle_t &handle) {
    Fence &fence = Fence::create();
    fence.rebind();
    fence.signal->reached = desc.flags & ZE_FENCE_FLAG_SIGNALED ? 1 : 0;
    handle = fence.handle();
}

// Intel's driver does not block on a fence that was never submitted.
ze_result_t waitForFence(Fence &fence, uint64_t timeout) {
    return scheduler::wait(fence.signal, fence.signal->promised ? timeout : 0);
}

ze_result_t queryFence(Fence &fence) { return waitForFence(fence, 0); }

void resetFence(Fence &fence) { fence.rebind(); }

} // namespace

Entries queueEntries() {
    using Desc = ze_command_queue_desc_t;
    return {
        ENTRY(zeCommandQueueCreate, createQueue),
        ENTRY(zeCommandQueueDestroy, Queue::destroy),
        ENTRY(zeCommandQueueExecuteCommandLists, executeLists),
        ENTRY(zeCommandQueueSynchronize, synchronize),
        ENTRY(zeCommandQueueGetOrdinal, get<&Desc::ordinal>),
        ENTRY(zeCommandQueueGetIndex, get<&Desc::index>),
        ENTRY(zeCommandQueueGetFlags, get<&Desc::flags>),
        ENTRY(zeCommandQueueGetMode, get<&Desc::mode>),
        ENTRY(zeCommandQueueGetPriority, get<&Desc::priority>),
        ENTRY(zeFenceCreate, createFence),
        ENTRY(zeFenceDestroy, Fence::destroy),
        ENTRY(zeFenceHostSynchronize, waitForFence),
        ENTRY(zeFenceQueryStatus, queryFence),
        ENTRY(zeFenceReset, resetFence),
    };
}

} // namespace device
