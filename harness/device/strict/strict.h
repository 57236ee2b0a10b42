// Strict memory: the host is stopped if it touches device memory, or races with a pending command.
// Unless that is switched on, these do nothing. All of them need the driver's lock.
#pragma once

#include <cstdint>
#include <memory>

namespace device {

struct Allocation;
struct Command;
struct Stream;

namespace strict {

inline constinit bool enabled = false;

// Fails unless the memory is the process's own.
void enable();

// A point in a thread's life. A trace can tell which call that was.
struct Moment {
    static Moment now();

    int thread = 0;
    uint64_t time = 0;
};

struct Watch;

void allocated(const std::shared_ptr<const Allocation> &allocation);
void freed(const Allocation &allocation);

void submitted(const Stream &stream, Command &command);
void starting(const Command &command);
void finished(const Command &command);

// Memory is guarded whenever a thread leaves the driver. Commands run inside it.
void entered();
void left();

struct Visit {
    Visit() {
        if (enabled)
            entered();
    }
    ~Visit() {
        if (enabled)
            left();
    }
};

// Before the driver itself moves memory.
void suspend();

} // namespace strict
} // namespace device
