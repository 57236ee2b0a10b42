// Cache settings and the system barrier. The host's caches are coherent and cannot be partitioned,
// so a setting is checked and changes nothing.
#include "device.h"
#include "entry.h"
#include "kernel.h"

namespace device {
namespace {

constexpr size_t cacheSize = 1 << 20; // Of a tile.
constexpr size_t lastLevel = 3;

size_t reservable(const Device &device) { return device.tiles.size() * cacheSize / 2; }

void getProperties(Device &device, uint32_t &count, ze_device_cache_properties_t *properties) {
    for (auto &out : enumerate(count, properties, 1)) {
        clear(out);
        out.cacheSize = device.tiles.size() * cacheSize;
        if (auto *reservation = chained<ze_cache_reservation_ext_desc_t>(
                out.pNext, ZE_STRUCTURE_TYPE_CACHE_RESERVATION_EXT_DESC))
            reservation->maxCacheReservationSize =
                config().offers(extension::cacheReservation) ? reservable(device) : 0;
    }
}

void reserve(Device &device, size_t level, size_t size) {
    requireSupport(level == 0 || level == lastLevel);
    require(size <= reservable(device), ZE_RESULT_ERROR_UNINITIALIZED); // As Intel's driver says.
}

void advise(Device &, void *address, size_t, ze_cache_ext_region_t region) {
    require(region <= ZE_CACHE_EXT_REGION_NON_RESERVED, ZE_RESULT_ERROR_INVALID_ENUMERATION);
    require(pin(address) != nullptr);
}

void configure(Kernel &, ze_cache_config_flags_t flags) {
    require(flags <= (ZE_CACHE_CONFIG_FLAG_LARGE_SLM | ZE_CACHE_CONFIG_FLAG_LARGE_DATA),
            ZE_RESULT_ERROR_INVALID_ENUMERATION);
}

// It makes the host's writes visible, and waits for no command. Taking the driver's lock, which an
// engine takes before each command, has done that.
void systemBarrier(Context &, Device &) {}

} // namespace

Entries cacheEntries() {
    return {
        ENTRY(zeDeviceGetCacheProperties, getProperties),
        ENTRY_OF(extension::cacheReservation, zeDeviceReserveCacheExt, reserve),
        ENTRY_OF(extension::cacheReservation, zeDeviceSetCacheAdviceExt, advise),
        ENTRY(zeKernelSetCacheConfig, configure),
        ENTRY(zeContextSystemBarrier, systemBarrier),
    };
}

} // namespace device
