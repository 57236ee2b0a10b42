// The driver, its devices and contexts.
#pragma once

#include "object.h"

#include <vector>

namespace device {

constexpr uint64_t memorySize = 8ull << 30;
constexpr uint64_t maxAllocationSize = 4ull << 30;
constexpr uint32_t maxGroupSize = 1024;
constexpr size_t maxFillPatternSize = SIZE_MAX; // As Intel's driver reports.
constexpr size_t maxCopyEngineFillPatternSize = 4;

struct Device : Object<Device, ze_device_handle_t> {
    explicit Device(uint32_t index) : index(index) {}
    const uint32_t index; // Among all devices, whatever ZE_AFFINITY_MASK hides.
};

struct Context : Object<Context, ze_context_handle_t> {};

struct Driver : Object<Driver, ze_driver_handle_t> {
    std::vector<ze_device_handle_t> devices;
    ze_context_handle_t defaultContext = Context::create().handle();
};

} // namespace device
