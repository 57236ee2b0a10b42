// Commands that wait for a word of memory, or write one, as oneCCL and MPI use them.
#pragma once

#include "memory.h"

#include <string>

namespace device {

struct Comparison {
    zex_wait_on_mem_action_flags_t flag;
    const char *symbol;
    bool (*holds)(uint64_t found, uint64_t given);
};

// Holds up its list until the word compares so with `value`, as unsigned numbers.
struct MemoryWait {
    const void *address;
    size_t size;
    const Comparison *comparison;
    uint64_t value;
    Pin pin;

    uint64_t read() const;
    bool over() const { return comparison->holds(read(), value); }
    std::string lack() const;
};

struct MemoryWrite {
    void *address;
    uint64_t value;
    Pin pin;

    void run() const;
};

} // namespace device
