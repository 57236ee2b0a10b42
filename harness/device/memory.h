// Unified shared memory.
#pragma once

#include "address_space.h"
#include "memory_file.h"

namespace device {

struct Allocation {
    enum class Origin { allocated, imported, mapped };

    Range range;
    ze_memory_type_t type;
    ze_device_handle_t device;
    Origin origin;
    std::shared_ptr<void> storage; // Keeps the addresses from reuse.

    // What lies behind it, once it is shared.
    mutable std::shared_ptr<MemoryFile> file = {};
    size_t fileOffset = 0;

    uint64_t id = 0;
    mutable ze_memory_atomic_attr_exp_flags_t atomicAccess = 0;
};

// Keeps memory from reuse while a command names it, even if the program frees it too early.
using Pin = std::shared_ptr<const Allocation>;

// Pages that kernels can reach. Null if there is no room.
std::shared_ptr<std::byte> takeMemory(size_t size, size_t alignment = devicePageSize);

// Null for an address outside every allocation.
Pin pin(const void *address);

// Shared system allocations: whether the device can use any memory of the process.
bool hasSystemMemory();

bool isReachable(const void *address);

void *addAllocation(Allocation allocation);
void removeAllocation(const Pin &allocation);

} // namespace device
