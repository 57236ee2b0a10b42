#include "capacity.h"

#include <atomic>

namespace device {
namespace {

// The last owner of an allocation may let go of it without the driver's lock.
constinit std::atomic<uint64_t> used[maxCards][maxTiles];

} // namespace

Charge::Charge(const Device *device, uint64_t bytes)
    : device(device), share(device ? bytes / device->tiles.size() : 0) {
    if (device)
        for (const uint32_t tile : device->tiles)
            used[device->index][tile] += share;
}

Charge::~Charge() {
    if (device)
        for (const uint32_t tile : device->tiles)
            used[device->index][tile] -= share;
}

uint64_t usedMemory(uint32_t card, uint32_t tile) { return used[card][tile]; }

uint64_t availableMemory(uint32_t card, uint32_t tile) {
    return memorySize - std::min(memorySize, usedMemory(card, tile));
}

uint64_t availableMemory(const Device &device) {
    uint64_t total = 0;
    for (const uint32_t tile : device.tiles)
        total += availableMemory(device.index, tile);
    return total;
}

} // namespace device
