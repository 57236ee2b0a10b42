// The driver, its devices and contexts.
#pragma once

#include "config.h"
#include "object.h"

#include <optional>
#include <vector>

namespace device {

constexpr uint64_t memorySize = 8ull << 30; // Of a tile.
constexpr uint64_t maxAllocationSize = 4ull << 30;
constexpr uint32_t maxGroupSize = 1024;
constexpr size_t maxFillPatternSize = SIZE_MAX; // As Intel's driver reports.
constexpr size_t maxCopyEngineFillPatternSize = 4;

// A card, or one of its tiles.
struct Device : Object<Device, ze_device_handle_t> {
    Device(uint32_t index, std::vector<uint32_t> tiles) : index(index), tiles(std::move(tiles)) {}

    const uint32_t index;              // Of its card, whatever ZE_AFFINITY_MASK hides.
    const std::vector<uint32_t> tiles; // That it spans, numbered likewise.
    bool isTile = false;
    ze_device_handle_t root = nullptr; // Unless the hierarchy hides it.
    std::vector<ze_device_handle_t> subDevices;

    ze_device_uuid_t uuid() const;
    uint32_t pciBus() const { return index + 1; }
    uint64_t totalMemory() const { return memorySize * tiles.size(); }
};

ze_device_uuid_t uuidOf(uint32_t card, std::optional<uint32_t> tile);

// Those that zeDeviceGet lists.
std::vector<ze_device_handle_t> createDevices();

void describe(const Device &device, ze_device_properties_t &properties);

struct Context : Object<Context, ze_context_handle_t> {};

struct Driver : Object<Driver, ze_driver_handle_t> {
    std::vector<ze_device_handle_t> devices;
    ze_context_handle_t defaultContext = Context::create().handle();
};

} // namespace device
