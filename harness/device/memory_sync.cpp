#include "memory_sync.h"

#include "config.h"
#include "entry.h"
#include "list.h"

namespace device {
namespace {

template <class Compare> bool holds(uint64_t found, uint64_t given) {
    return Compare()(found, given);
}

constexpr Comparison comparisons[] = {
    {ZEX_WAIT_ON_MEMORY_FLAG_EQUAL, "==", holds<std::equal_to<>>},
    {ZEX_WAIT_ON_MEMORY_FLAG_NOT_EQUAL, "!=", holds<std::not_equal_to<>>},
    {ZEX_WAIT_ON_MEMORY_FLAG_GREATER_THAN, ">", holds<std::greater<>>},
    {ZEX_WAIT_ON_MEMORY_FLAG_GREATER_THAN_EQUAL, ">=", holds<std::greater_equal<>>},
    {ZEX_WAIT_ON_MEMORY_FLAG_LESSER_THAN, "<", holds<std::less<>>},
    {ZEX_WAIT_ON_MEMORY_FLAG_LESSER_THAN_EQUAL, "<=", holds<std::less_equal<>>},
};

// As in Intel's driver, both commands go straight to the device even during a capture.

template <class Word>
void appendWait(CommandList *list, zex_wait_on_mem_desc_t &desc, void *address, Word value,
                Event *signal) {
    const auto *comparison = std::ranges::find(comparisons, desc.actionFlag, &Comparison::flag);
    require(list && comparison != std::end(comparisons));
    require(address, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    list->appendUncaptured(MemoryWait{address, sizeof value, comparison, value, pin(address)},
                           {signal, 0, nullptr});
}

void appendWrite(CommandList *list, zex_write_to_mem_desc_t &, void *address, uint64_t value) {
    require(list);
    require(address, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    list->appendUncaptured(MemoryWrite{address, value, pin(address)}, {nullptr, 0, nullptr});
}

} // namespace

// The other side may be a kernel, a thread or another process, so the driver's lock orders nothing.
uint64_t MemoryWait::read() const {
    return size == sizeof(uint32_t)
               ? __atomic_load_n(static_cast<const uint32_t *>(address), __ATOMIC_ACQUIRE)
               : __atomic_load_n(static_cast<const uint64_t *>(address), __ATOMIC_ACQUIRE);
}

void MemoryWrite::run() const {
    __atomic_store_n(static_cast<uint64_t *>(address), value, __ATOMIC_RELEASE);
}

std::string MemoryWait::lack() const {
    return "a value " + (comparison->symbol + (' ' + std::to_string(value))) + " at " +
           hex(address) + ", which holds " + std::to_string(read());
}

Entries memorySyncEntries() {
    return {
        ENTRY_OF(extension::memorySync, zexCommandListAppendWaitOnMemory, appendWait<uint32_t>),
        ENTRY_OF(extension::memorySync, zexCommandListAppendWaitOnMemory64, appendWait<uint64_t>),
        ENTRY_OF(extension::memorySync, zexCommandListAppendWriteToMemory, appendWrite),
    };
}

} // namespace device
