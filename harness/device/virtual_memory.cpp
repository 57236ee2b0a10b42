// Where nothing is mapped, a reservation has scratch pages, as some GPUs have. A command that goes
// there too late or too early gets wrong data, and is left to the rules.
#include "virtual_memory.h"

#include "address_space.h"
#include "device.h"
#include "entry.h"
#include "ipc_memory.h"
#include "opencl.h"

namespace device {
namespace {

using Access = ze_memory_access_attribute_t;

struct Reservation {
    Range range;
    std::shared_ptr<std::byte> pages;
    std::map<uintptr_t, Pin> mappings = {};
    RangeSet readable = {}, writable = {};

    void setAccess(const Range &part, Access access) {
        const auto set = [&](RangeSet &ranges, bool allowed) {
            allowed ? ranges.add(part) : ranges.remove(part);
        };
        set(readable, access != ZE_MEMORY_ACCESS_ATTRIBUTE_NONE);
        set(writable, access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
    }

    Access accessAt(uintptr_t address) const {
        const Range byte{address, address + 1};
        return writable.contains(byte)   ? ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE
               : readable.contains(byte) ? ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY
                                         : ZE_MEMORY_ACCESS_ATTRIBUTE_NONE;
    }

    // As in Intel's driver, a mapping that lies only partly in the range stays.
    void unmap(const Range &part) {
        for (auto it = mappings.lower_bound(part.begin);
             it != mappings.end() && part.contains(it->second->range); it = mappings.erase(it)) {
            removeAllocation(it->second);
            wipe(it->second->range);
            setAccess(it->second->range, ZE_MEMORY_ACCESS_ATTRIBUTE_NONE);
        }
    }
};

// By their ends, so that upper_bound finds the one around an address.
auto &reservations() { return eternal<std::map<uintptr_t, Reservation>>(); }

Range pagesAt(const void *address, size_t size) {
    require(address, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    const Range range = Range::of(address, size);
    require(!range.empty() && size % devicePageSize == 0, ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    require(range.begin % devicePageSize == 0, ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT);
    return range;
}

Reservation &around(const Range &range) {
    const auto found = reservations().upper_bound(range.begin);
    require(found != reservations().end() && found->second.range.contains(range));
    return found->second;
}

void requireKnown(Access access) {
    require(access <= ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY, ZE_RESULT_ERROR_INVALID_ENUMERATION);
}

void queryPageSize(Context &, Device &, size_t size, size_t &pageSize) {
    require(size > 0, ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    pageSize = devicePageSize;
}

void reserve(Context &, const void *start, size_t size, void *&address) {
    requireSupport(opencl::sharesHostMemory());
    require(size && size % devicePageSize == 0, ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    constexpr size_t largest = 1ull << 46;
    const auto pages = size <= largest ? takeAddresses(size, devicePageSize, start) : nullptr;
    require(pages != nullptr, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    const Range range = Range::of(pages.get(), size);
    reservations().emplace(range.end, Reservation{range, pages});
    address = pages.get();
}

void freeReservation(Context &, const void *address, size_t size) {
    const Range range = pagesAt(address, size);
    Reservation &reservation = around(range);
    require(range.contains(reservation.range));
    reservation.unmap(range);
    reservations().erase(range.end);
}

void createPhysical(Context &, Device *device, ze_physical_mem_desc_t &desc,
                    ze_physical_mem_handle_t &handle) {
    static uint64_t lastId = 0;
    requireSupport(opencl::sharesHostMemory());
    requireOnlyChained(desc.pNext,
                       {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC,
                        ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD,
                        ZE_STRUCTURE_TYPE_IPC_MEM_HANDLE_TYPE_EXT_DESC},
                       ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
    const bool onHost = desc.flags & ZE_PHYSICAL_MEM_FLAG_ALLOCATE_ON_HOST;
    require(onHost || device, ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
    require(desc.size && desc.size % devicePageSize == 0, ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    constexpr auto exhausted = ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    require(desc.size <= memorySize, exhausted);
    const auto imported = fileToImport(desc.pNext);
    const auto file = imported ? imported : MemoryFile::create(desc.size, exhausted);
    PhysicalMemory &physical = PhysicalMemory::create();
    physical.file = file;
    physical.type = onHost ? ZE_MEMORY_TYPE_HOST : ZE_MEMORY_TYPE_DEVICE;
    physical.device = onHost ? nullptr : device->handle();
    physical.charge.emplace(onHost || imported ? nullptr : device, desc.size);
    physical.id = ++lastId;
    handle = physical.handle();
}

// Its mappings keep the pages.
void destroyPhysical(Context &, PhysicalMemory &physical) { PhysicalMemory::destroy(physical); }

void getPhysicalProperties(Context &, PhysicalMemory &physical,
                           ze_physical_mem_properties_t &properties) {
    requireOnlyChained(properties.pNext, {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD});
    properties.id = physical.id;
    properties.size = physical.file->size;
    if (properties.pNext)
        exportFile(physical.file, properties.pNext);
}

void map(Context &, const void *address, size_t size, PhysicalMemory &physical, size_t offset,
         Access access) {
    requireKnown(access);
    const Range range = pagesAt(address, size);
    require(offset % devicePageSize == 0, ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT);
    Reservation &reservation = around(range);
    const auto next = reservation.mappings.lower_bound(range.begin);
    require(!pin(address) && (next == reservation.mappings.end() || next->first >= range.end));
    physical.file->map(range, offset);
    addAllocation({range, physical.type, physical.device, Allocation::Origin::mapped,
                   reservation.pages, physical.file, offset});
    reservation.mappings[range.begin] = pin(address);
    reservation.setAccess(range, access);
}

// The range may cover several reservations.
void unmap(Context &, const void *address, size_t size) {
    const Range range = pagesAt(address, size);
    for (auto it = reservations().upper_bound(range.begin);
         it != reservations().end() && it->second.range.overlaps(range); ++it)
        it->second.unmap(range);
}

void setAccess(Context &, const void *address, size_t size, Access access) {
    requireKnown(access);
    const Range range = pagesAt(address, size);
    around(range).setAccess(range, access);
}

void getAccess(Context &, const void *address, size_t size, Access &access, size_t &alike) {
    const Range range = pagesAt(address, size);
    const Reservation &reservation = around(range);
    access = reservation.accessAt(range.begin);
    for (alike = devicePageSize;
         alike < size && reservation.accessAt(range.begin + alike) == access;)
        alike += devicePageSize;
}

} // namespace

Entries virtualMemoryEntries() {
    return {
        ENTRY(zeVirtualMemQueryPageSize, queryPageSize),
        ENTRY(zeVirtualMemReserve, reserve),
        ENTRY(zeVirtualMemFree, freeReservation),
        ENTRY(zeVirtualMemMap, map),
        ENTRY(zeVirtualMemUnmap, unmap),
        ENTRY(zeVirtualMemSetAccessAttribute, setAccess),
        ENTRY(zeVirtualMemGetAccessAttribute, getAccess),
        ENTRY(zePhysicalMemCreate, createPhysical),
        ENTRY(zePhysicalMemDestroy, destroyPhysical),
        ENTRY(zePhysicalMemGetProperties, getPhysicalProperties),
    };
}

} // namespace device
