// How much of each tile's memory the process has taken.
#pragma once

#include "device.h"

namespace device {

// Counts bytes against a device for as long as it lives. A card's tiles bear equal shares.
class Charge {
public:
    Charge(const Device *device, uint64_t bytes); // Without a device, nothing is counted.
    Charge(const Charge &) = delete;
    ~Charge();

private:
    const Device *const device;
    const uint64_t share;
};

uint64_t usedMemory(uint32_t card, uint32_t tile);

// Like Intel's driver, the device can be overcommitted. Nothing is free then.
uint64_t availableMemory(uint32_t card, uint32_t tile);
uint64_t availableMemory(const Device &device);

} // namespace device
