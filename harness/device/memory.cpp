#include "memory.h"

#include "config.h"
#include "device.h"
#include "entry.h"
#include "opencl.h"
#include "scheduler.h"

#include <bit>
#include <deque>
#include <map>

namespace device {
namespace {

constexpr size_t pageSize = 64 << 10;

// Freed blocks wait here for reuse, so that a program which touches one corrupts no heap.
class BlockCache {
public:
    opencl::Block take(size_t size, size_t alignment) {
        const auto fits = [&](const opencl::Block &block) {
            return block.size == size && reinterpret_cast<uintptr_t>(block.base) % alignment == 0;
        };
        const auto found = std::ranges::find_if(blocks, fits);
        if (found == blocks.end())
            return opencl::allocate(size, alignment);
        const opencl::Block block = *found;
        blocks.erase(found);
        bytes -= size;
        return block;
    }

    void give(const opencl::Block &block) {
        blocks.push_front(block);
        bytes += block.size;
        for (; blocks.size() > maxBlocks || bytes > maxBytes; blocks.pop_back()) {
            bytes -= blocks.back().size;
            opencl::release(blocks.back());
        }
    }

private:
    static constexpr size_t maxBlocks = 256, maxBytes = 128 << 20;
    std::deque<opencl::Block> blocks;
    size_t bytes = 0;
};

} // namespace

struct Allocation {
    ~Allocation() { eternal<BlockCache>().give(block); }

    opencl::Block block;
    size_t size;
    ze_memory_type_t type;
    ze_device_handle_t device;
    uint64_t id;
};

namespace {

// By descending address, so that lower_bound finds the allocation at or before an address.
auto &allocations() { return eternal<std::map<const void *, Pin, std::greater<>>>(); }

bool relaxesLimits(const void *next) {
    constexpr auto exp = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC;
    constexpr auto ext = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXT_DESC;
    requireOnlyChained(next, {exp, ext});
    return next != nullptr;
}

void *allocate(ze_memory_type_t type, Device *device, size_t size, size_t alignment, bool relaxed) {
    static uint64_t lastId = 0;
    require(size && (relaxed || size <= maxAllocationSize), ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    require(!alignment || std::has_single_bit(alignment), ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT);
    const auto exhausted = type == ZE_MEMORY_TYPE_HOST ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                       : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    require(size <= memorySize && alignment <= memorySize, exhausted);
    const size_t pages = (size + pageSize - 1) / pageSize;
    const auto block = eternal<BlockCache>().take(pages * pageSize, std::max(alignment, pageSize));
    require(block.base, exhausted);
    allocations()[block.base] =
        Pin(new Allocation{block, size, type, device ? device->handle() : nullptr, ++lastId});
    return block.base;
}

void allocateHost(Context &, const ze_host_mem_alloc_desc_t &desc, size_t size, size_t alignment,
                  void *&address) {
    address = allocate(ZE_MEMORY_TYPE_HOST, nullptr, size, alignment, relaxesLimits(desc.pNext));
}

void allocateDevice(Context &, const ze_device_mem_alloc_desc_t &desc, size_t size,
                    size_t alignment, Device &device, void *&address) {
    address = allocate(ZE_MEMORY_TYPE_DEVICE, &device, size, alignment, relaxesLimits(desc.pNext));
}

void allocateShared(Context &, const ze_device_mem_alloc_desc_t &desc,
                    const ze_host_mem_alloc_desc_t &, size_t size, size_t alignment, Device *device,
                    void *&address) {
    address = allocate(ZE_MEMORY_TYPE_SHARED, device, size, alignment, relaxesLimits(desc.pNext));
}

void freeMemory(Context &, void *address) {
    Pin allocation = pin(address);
    require(allocation != nullptr);
    allocations().erase(allocation->block.base);
    // A pending kernel may reach it through a pointer that no argument shows.
    scheduler::keepForPendingWork(allocation);
}

void freeWithPolicy(Context &context, const ze_memory_free_ext_desc_t &desc, void *address) {
    if (desc.freePolicy & ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE)
        scheduler::drain();
    freeMemory(context, address);
}

void getProperties(Context &, const void *address, ze_memory_allocation_properties_t &properties,
                   ze_device_handle_t *device) {
    requireOnlyChained(properties.pNext, {});
    clear(properties);
    const Pin allocation = pin(address);
    if (device)
        *device = allocation ? allocation->device : nullptr;
    if (!allocation)
        return;
    properties.type = allocation->type;
    properties.id = allocation->id;
    properties.pageSize = pageSize;
}

void getAddressRange(Context &, const void *address, void **base, size_t *size) {
    const Pin allocation = pin(address);
    require(allocation != nullptr, config().apiVersion >= makeVersion(1, 15)
                                       ? ZE_RESULT_ERROR_ADDRESS_NOT_FOUND
                                       : ZE_RESULT_ERROR_UNKNOWN);
    if (base)
        *base = allocation->block.base;
    if (size)
        *size = allocation->size;
}

// Every allocation is always resident on every device.
void changeResidency(Context &, Device &, void *address, size_t) {
    require(pin(address) != nullptr);
}

} // namespace

Pin pin(const void *address) {
    const auto found = allocations().lower_bound(address);
    if (found == allocations().end())
        return nullptr;
    const auto offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(found->first);
    return offset < found->second->size ? found->second : nullptr;
}

Entries memoryEntries() {
    return {
        ENTRY(zeMemAllocHost, allocateHost),
        ENTRY(zeMemAllocDevice, allocateDevice),
        ENTRY(zeMemAllocShared, allocateShared),
        ENTRY(zeMemFree, freeMemory),
        ENTRY(zeMemFreeExt, freeWithPolicy),
        ENTRY(zeMemGetAllocProperties, getProperties),
        ENTRY(zeMemGetAddressRange, getAddressRange),
        ENTRY(zeContextMakeMemoryResident, changeResidency),
        ENTRY(zeContextEvictMemory, changeResidency),
    };
}

} // namespace device
