// The processor's four watchpoints, for bytes whose pages cannot be guarded. A hit is a SIGTRAP.
#pragma once

#include "../ranges.h"

#include <csignal>

namespace device::guard {

constexpr size_t watchpointCount = 4;

class Watchpoints {
public:
    // For one thread, the aligned word that has this byte, as far as it lies in `within`. Where the
    // system does not allow that, it says so.
    void add(uintptr_t byte, const Range &within, int thread);
    void clear();

    static bool raised(const siginfo_t &trap);

private:
    struct Event {
        int descriptor;
        Range word;
    };
    std::vector<Event> events;
};

} // namespace device::guard
