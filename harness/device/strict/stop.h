// Ends the process for an access that strict memory forbids. It works inside a signal handler.
#pragma once

#include "../memory.h"
#include "page_guard.h"
#include "strict.h"

#include <array>

namespace device::strict {

struct HostAccess {
    // Of the calling thread, with its backtrace from that instruction on.
    static HostAccess now(const guard::Access &access);

    Range bytes;
    bool writes, isPast;
    Moment moment;
    std::array<void *, 24> frames = {};
};

// A command, as far as a message and a trace can name it.
struct Culprit {
    std::string description;
    bool isKernel;
    Moment appended, submitted;
};

// `allocation` is null for ordinary memory.
[[noreturn]] void stopAtRace(const HostAccess &access, const Allocation *allocation,
                             const Culprit &command, bool commandWrites);
[[noreturn]] void stopAtChange(const Range &bytes, bool unmapped, const Culprit &command,
                               bool commandWrites);
[[noreturn]] void stopAtDeviceMemory(const HostAccess &access, const Allocation &allocation);

} // namespace device::strict
