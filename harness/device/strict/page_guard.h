// Shows the loads and stores that reach certain pages, and lets them pass.
//
// A guarded page faults. The handler tells the observer, opens the page for one instruction, and
// closes it again at the trap that follows. That is slow, so after a budget of such steps a page
// stays open once it has been touched.
#pragma once

#include "watchpoints.h"

#include <mutex>

namespace device::guard {

constexpr size_t pageSize = 4096;

struct Access {
    Range bytes; // From its first, as far as is certain.
    bool writes;
    const uint8_t *instruction;
    bool isPast =
        false; // Seen by a watchpoint: `instruction` is the next, and it may have written.
};

// Guards all that the observer reads. The functions below need it.
inline std::recursive_mutex lock;

// The observer runs in a signal handler, so it must not allocate. Call this before each round of
// guards, since the program may have installed a handler of its own meanwhile.
void observe(void (*observer)(const Access &));

// The pages must be readable and writable otherwise.
void watchWrites(const Range &pages);
void watchAll(const Range &pages);

// For ordinary memory: the first and last words of each range, as far as the watchpoints reach.
struct Edges {
    Range bytes;
    int thread;
};
void watchEdges(const std::vector<Edges> &ranges);

bool isReadable(const Range &bytes);

// Opens all pages, and renews the budget.
void lift();

} // namespace device::guard
