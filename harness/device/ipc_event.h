// Events that several processes signal and wait for.
#pragma once

#include "command.h"

namespace device {

// The states of some events, in a file that each process maps.
class SharedSlots {
public:
    static std::shared_ptr<SharedSlots> create(uint32_t count);

    explicit SharedSlots(std::shared_ptr<MemoryFile> file);

    uint32_t count() const;

    // The signal takes the state that the slot has, and keeps the mapping alive.
    void attach(Signal &signal, uint32_t index) const;

    const std::shared_ptr<MemoryFile> file;

private:
    std::shared_ptr<std::byte> pages;
};

} // namespace device
