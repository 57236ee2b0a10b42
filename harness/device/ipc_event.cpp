#include "ipc_event.h"

#include "address_space.h"
#include "config.h"
#include "device.h"
#include "entry.h"
#include "event.h"

#include <bit>

namespace device {
namespace {

struct Slot {
    std::atomic<uint64_t> promised, reached;
};

template <class Handle> Handle exportSlots(const SharedSlots &slots, uint32_t flags) {
    IpcHandle handle = MemoryFile::exportHandle(slots.file);
    handle.flags = flags;
    return std::bit_cast<Handle>(handle);
}

void getPoolHandle(EventPool &pool, ze_ipc_event_pool_handle_t &handle) {
    requireSupport(pool.slots != nullptr);
    handle = exportSlots<ze_ipc_event_pool_handle_t>(*pool.slots, pool.flags);
}

void putPoolHandle(Context &, ze_ipc_event_pool_handle_t handle) {
    MemoryFile::put(std::bit_cast<IpcHandle>(handle));
}

void openPool(Context &context, ze_ipc_event_pool_handle_t given, ze_event_pool_handle_t &opened) {
    const auto handle = std::bit_cast<IpcHandle>(given);
    const auto slots = std::make_shared<SharedSlots>(MemoryFile::open(handle));
    EventPool &pool = EventPool::create();
    pool.context = context.handle();
    pool.flags = handle.flags | ZE_EVENT_POOL_FLAG_IPC;
    pool.count = slots->count();
    pool.slots = slots;
    pool.imported = true;
    opened = pool.handle();
}

// The core handle and the driver's older one differ only in name.
template <class Handle> void getEventHandle(Event &event, Handle &handle) {
    require(event.counterFlags & ZE_EVENT_COUNTER_BASED_FLAG_IPC);
    handle = exportSlots<Handle>(*event.slots, event.counterFlags);
}

template <class Handle> void openEvent(Context &, Handle given, ze_event_handle_t &opened) {
    const auto handle = std::bit_cast<IpcHandle>(given);
    const auto slots = std::make_shared<SharedSlots>(MemoryFile::open(handle));
    Event &event = Event::create();
    event.counterFlags =
        handle.flags | ZE_EVENT_COUNTER_BASED_FLAG_IPC | ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE;
    event.slots = slots;
    slots->attach(*event.bind(), 0);
    opened = event.handle();
}

} // namespace

std::shared_ptr<SharedSlots> SharedSlots::create(uint32_t count) {
    return std::make_shared<SharedSlots>(
        MemoryFile::create(count * sizeof(Slot), ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY));
}

SharedSlots::SharedSlots(std::shared_ptr<MemoryFile> given)
    : file(std::move(given)), pages(takeAddresses(wholePages(file->size))) {
    require(pages != nullptr, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    file->map(Range::of(pages.get(), file->size), 0);
}

uint32_t SharedSlots::count() const { return file->size / sizeof(Slot); }

void SharedSlots::attach(Signal &signal, uint32_t index) const {
    Slot &slot = reinterpret_cast<Slot *>(pages.get())[index];
    signal.promised.share({pages, &slot.promised});
    signal.reached.share({pages, &slot.reached});
}

Entries ipcEventEntries() {
    using Core = ze_ipc_event_counter_based_handle_t;
    using Older = zex_ipc_counter_based_event_handle_t;
    constexpr auto counters = extension::counterEvents;
    return {
        ENTRY(zeEventPoolGetIpcHandle, getPoolHandle),
        ENTRY(zeEventPoolPutIpcHandle, putPoolHandle),
        ENTRY(zeEventPoolOpenIpcHandle, openPool),
        ENTRY(zeEventPoolCloseIpcHandle, EventPool::destroy),
        ENTRY_OF(counters, zeEventCounterBasedGetIpcHandle, getEventHandle<Core>),
        ENTRY_OF(counters, zeEventCounterBasedOpenIpcHandle, openEvent<Core>),
        ENTRY_OF(counters, zeEventCounterBasedCloseIpcHandle, Event::destroy),
        ENTRY_OF(counters, zexCounterBasedEventGetIpcHandle, getEventHandle<Older>),
        ENTRY_OF(counters, zexCounterBasedEventOpenIpcHandle, openEvent<Older>),
        ENTRY_OF(counters, zexCounterBasedEventCloseIpcHandle, Event::destroy),
    };
}

} // namespace device
