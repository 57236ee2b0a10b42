// What strict memory knows of a submitted command.
#pragma once

#include "../command.h"
#include "stop.h"

#include <optional>

namespace device::strict {

// Memory that the host can reach too.
struct Use {
    Range bytes; // For a kernel, all that it could reach from a pointer.
    bool writes;
    Pin allocation; // Null for ordinary memory.

    // Ordinary memory shares its pages with the heap or a stack, where a guard would make system
    // calls fail. So its contents are compared instead.
    std::optional<size_t> digest = {};
};

bool holdsDriverLock();

// Nothing if the bytes are not mapped.
std::optional<size_t> digestOf(const Range &bytes);

struct Watch {
    Watch(const Stream &stream, const Command &command);

    const Use *useAt(uintptr_t address) const;

    Culprit command;
    std::vector<Use> uses;

    std::vector<Wait> waits;
    std::shared_ptr<Signal> signal;
    bool mayNeedHost; // What follows it may be waiting for the host to prepare its memory.

    uint64_t armed = 0; // Its number among those that the host can no longer hold back.
    bool done = false;
};

} // namespace device::strict
