#include "memory.h"

#include "capacity.h"
#include "config.h"
#include "device.h"
#include "entry.h"
#include "ipc_memory.h"
#include "opencl.h"
#include "scheduler.h"

#include <bit>
#include <deque>
#include <map>

namespace device {
namespace {

struct Block {
    std::shared_ptr<std::byte> pages; // Null if there is no room.
    size_t size;
};

// As in a real driver, a freed block is soon handed out again, with what it held.
class BlockCache {
public:
    Block take(size_t size, size_t alignment) {
        const auto fits = [&](const Block &block) {
            return block.size == size &&
                   reinterpret_cast<uintptr_t>(block.pages.get()) % alignment == 0;
        };
        const auto found = std::ranges::find_if(blocks, fits);
        if (found == blocks.end())
            return {takeMemory(size, alignment), size};
        const Block block = *found;
        blocks.erase(found);
        bytes -= size;
        return block;
    }

    void give(const Block &block) {
        blocks.push_front(block);
        bytes += block.size;
        for (; blocks.size() > maxBlocks || bytes > maxBytes; blocks.pop_back())
            bytes -= blocks.back().size;
    }

private:
    static constexpr size_t maxBlocks = 256, maxBytes = 128 << 20;
    std::deque<Block> blocks;
    size_t bytes = 0;
};

// A block that an allocation has taken from the cache.
struct Lease {
    Lease(const Block &block, const Device *device) : block(block), charge(device, block.size) {}
    Lease(const Lease &) = delete;
    ~Lease() {
        if (!shared)
            eternal<BlockCache>().give(block);
    }

    const Block block;
    const Charge charge;
    bool shared = false; // Another process may still have its pages.
};

// By descending address, so that lower_bound finds the allocation at or before an address.
auto &allocations() { return eternal<std::map<uintptr_t, Pin, std::greater<>>>(); }

void *allocate(ze_memory_type_t type, Device *device, size_t size, size_t alignment,
               const void *next) {
    constexpr auto exp = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC;
    constexpr auto ext = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXT_DESC;
    requireOnlyChained(next, {exp, ext, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC,
                              ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD,
                              ZE_STRUCTURE_TYPE_IPC_MEM_HANDLE_TYPE_EXT_DESC});
    const auto handle = device ? device->handle() : nullptr;
    if (const auto file = fileToImport(next))
        return importFile(file, 0, file->size, type, handle);

    const bool relaxed = chained<void>(next, exp) || chained<void>(next, ext);
    require(size && (relaxed || size <= maxAllocationSize), ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    const auto exhausted = type == ZE_MEMORY_TYPE_HOST ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                       : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    require(size <= (device ? device->totalMemory() : memorySize) && alignment <= memorySize,
            exhausted);
    // The specification asks for a power of two. Intel's driver rounds any other up to its pages.
    alignment = std::bit_ceil(std::max(alignment, devicePageSize));
    const Block block = eternal<BlockCache>().take(wholePages(size), alignment);
    require(block.pages != nullptr, exhausted);
    return addAllocation({Range::of(block.pages.get(), size), type, handle,
                          Allocation::Origin::allocated, std::make_shared<Lease>(block, device)});
}

void allocateHost(Context &, const ze_host_mem_alloc_desc_t &desc, size_t size, size_t alignment,
                  void *&address) {
    address = allocate(ZE_MEMORY_TYPE_HOST, nullptr, size, alignment, desc.pNext);
}

void allocateDevice(Context &, const ze_device_mem_alloc_desc_t &desc, size_t size,
                    size_t alignment, Device &device, void *&address) {
    address = allocate(ZE_MEMORY_TYPE_DEVICE, &device, size, alignment, desc.pNext);
}

void allocateShared(Context &, const ze_device_mem_alloc_desc_t &desc,
                    const ze_host_mem_alloc_desc_t &, size_t size, size_t alignment, Device *device,
                    void *&address) {
    address = allocate(ZE_MEMORY_TYPE_SHARED, device, size, alignment, desc.pNext);
}

// Intel's driver makes no difference between freeing memory and closing an IPC handle.
void freeMemory(Context &, const void *address) {
    const Pin allocation = pin(address);
    require(allocation && allocation->origin != Allocation::Origin::mapped);
    removeAllocation(allocation);
}

void freeWithPolicy(Context &context, const ze_memory_free_ext_desc_t &desc, void *address) {
    if (desc.freePolicy & ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE)
        scheduler::drain();
    freeMemory(context, address);
}

void getProperties(Context &, const void *address, ze_memory_allocation_properties_t &properties,
                   ze_device_handle_t *device) {
    requireOnlyChained(properties.pNext, {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD});
    clear(properties);
    const Pin allocation = pin(address);
    if (device)
        *device = allocation ? allocation->device : nullptr;
    if (!allocation)
        return;
    properties.type = allocation->type;
    properties.id = allocation->id;
    properties.pageSize = devicePageSize;
    if (properties.pNext)
        exportFile(fileBehind(allocation), properties.pNext);
}

void getAddressRange(Context &, const void *address, void **base, size_t *size) {
    const Pin allocation = pin(address);
    require(allocation != nullptr, config().apiVersion >= makeVersion(1, 15)
                                       ? ZE_RESULT_ERROR_ADDRESS_NOT_FOUND
                                       : ZE_RESULT_ERROR_UNKNOWN);
    if (base)
        *base = allocation->range.address();
    if (size)
        *size = allocation->range.size();
}

// Every allocation is always resident on every device.
void changeResidency(Context &, Device &, void *address, size_t) { require(isReachable(address)); }

// Atomics work between the host and all devices anyway, so the attribute is only remembered.
uint32_t &atomicAccess(const void *address) {
    const Pin allocation = pin(address);
    require(allocation ? allocation->type == ZE_MEMORY_TYPE_SHARED : isReachable(address));
    return allocation ? allocation->atomicAccess
                      : eternal<std::map<const void *, uint32_t>>()[address];
}

void setAtomicAccess(Context &, Device &, const void *address, size_t, uint32_t flags) {
    require(flags < 2 * ZE_MEMORY_ATOMIC_ATTR_EXP_FLAG_SYSTEM_ATOMICS,
            ZE_RESULT_ERROR_INVALID_ENUMERATION);
    atomicAccess(address) = flags;
}

void getAtomicAccess(Context &, Device &, const void *address, size_t, uint32_t &flags) {
    flags = atomicAccess(address);
}

} // namespace

// A spare page follows, so that a small overrun spoils nothing.
std::shared_ptr<std::byte> takeMemory(size_t size, size_t alignment) {
    return opencl::sharesHostMemory() ? takeAddresses(wholePages(size) + devicePageSize, alignment)
                                      : opencl::allocate(size, alignment);
}

Pin pin(const void *address) {
    const Range byte = Range::of(address, 1);
    const auto found = allocations().lower_bound(byte.begin);
    const bool inside = found != allocations().end() && byte.begin < found->second->range.end;
    return inside ? found->second : nullptr;
}

bool hasSystemMemory() { return config().systemMemory && opencl::sharesHostMemory(); }

bool isReachable(const void *address) { return (address && hasSystemMemory()) || pin(address); }

void *addAllocation(Allocation allocation) {
    static uint64_t lastId = 0;
    allocation.id = ++lastId;
    const Range range = allocation.range;
    const Pin added = std::make_shared<Allocation>(std::move(allocation));
    allocations()[range.begin] = added;
    strict::allocated(added);
    return range.address();
}

void removeAllocation(const Pin &allocation) {
    strict::freed(*allocation);
    allocations().erase(allocation->range.begin);
    if (allocation->file && allocation->origin == Allocation::Origin::allocated)
        std::static_pointer_cast<Lease>(allocation->storage)->shared = true;
    allocation->file.reset(); // Its IPC handles end here. What others have opened stays theirs.
    // A pending kernel may reach it through a pointer that no argument shows.
    scheduler::keepForPendingWork(allocation);
}

Entries memoryEntries() {
    return {
        ENTRY(zeMemAllocHost, allocateHost),
        ENTRY(zeMemAllocDevice, allocateDevice),
        ENTRY(zeMemAllocShared, allocateShared),
        ENTRY(zeMemFree, freeMemory),
        ENTRY(zeMemFreeExt, freeWithPolicy),
        ENTRY(zeMemCloseIpcHandle, freeMemory),
        ENTRY(zeMemGetAllocProperties, getProperties),
        ENTRY(zeMemGetAddressRange, getAddressRange),
        ENTRY(zeMemSetAtomicAccessAttributeExp, setAtomicAccess),
        ENTRY(zeMemGetAtomicAccessAttributeExp, getAtomicAccess),
        ENTRY(zeContextMakeMemoryResident, changeResidency),
        ENTRY(zeContextEvictMemory, changeResidency),
    };
}

} // namespace device
