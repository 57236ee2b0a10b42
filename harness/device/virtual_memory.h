// Reserved addresses, and the physical memory that is mapped into them.
#pragma once

#include "capacity.h"
#include "memory_file.h"

namespace device {

struct PhysicalMemory : Object<PhysicalMemory, ze_physical_mem_handle_t> {
    std::shared_ptr<MemoryFile> file;
    ze_memory_type_t type;
    ze_device_handle_t device;
    uint64_t id;
    std::optional<Charge> charge;
};

} // namespace device
