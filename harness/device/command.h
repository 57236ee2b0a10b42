// A unit of device work, and the signals that order such units.
#pragma once

#include "counter.h"
#include "kernel.h"
#include "memory.h"
#include "memory_sync.h"
#include "strict/strict.h"

#include <array>
#include <variant>
#include <vector>

namespace device {

struct Stream;

// The device's clock, in nanoseconds.
uint64_t timestamp();

// The state behind an event, a fence or a stream's progress.
struct Signal {
    // A counting signal goes up by one at each execution; any other is a flag that can be reset.
    bool counting = false;
    Counter promised = {}, reached = {};

    bool timed = false;
    uint64_t start = 0, end = 0;

    const char *kind = "event"; // With `owner`, how a message names it.
    const void *owner = nullptr;

    std::weak_ptr<Stream> producer; // Where it was last submitted, and how far in.
    uint64_t position = 0;
    uint32_t polls = 0;

    // Then it changes without a call to this driver, and is awaited without one.
    bool isShared() const { return reached.isShared(); }

    // The value that a wait which begins now must see.
    uint64_t goal() const { return counting ? std::max<uint64_t>(promised, 1) : 1; }
};

struct Wait {
    std::shared_ptr<Signal> signal;
    uint64_t goal = 0; // Fixed at submission.

    bool over() const { return signal->reached >= goal; }
};

// Does nothing but wait and signal.
struct Marker {
    const char *name = "barrier";
};

// A linear copy is a box of one row.
struct Copy {
    struct Side {
        std::byte *address;
        size_t rowPitch = 0, slicePitch = 0;
        Pin pin = {};
    } to, from;
    size_t width;
    uint32_t height = 1, depth = 1;
};

struct Fill {
    std::byte *address;
    size_t size;
    std::vector<std::byte> pattern;
    Pin pin;
};

struct Reset {
    std::shared_ptr<Signal> signal;
};

struct WriteTimestamp {
    void *address;
    Pin pin;
};

struct CopyTimestamps {
    std::vector<std::pair<std::shared_ptr<Signal>, std::byte *>> targets;
    Pin pin;
};

struct HostFunction {
    void (*function)(void *);
    void *data;
};

using Operation = std::variant<Marker, Copy, Fill, Launch, Reset, WriteTimestamp, CopyTimestamps,
                               HostFunction, MemoryWait, MemoryWrite>;

struct Command {
    Operation operation;
    std::vector<Wait> waits = {};
    std::shared_ptr<Signal> signal = {};
    bool ordered = true; // Otherwise it may swap places with unordered neighbours.
    bool trails = false; // It measures the end of the work before it, and so runs with that.
    uint64_t number = 0; // In the order of submission to any stream.
    uint64_t batch = 0;  // Of its stream.

    strict::Moment appended = strict::Moment::now();
    std::shared_ptr<strict::Watch> watch = {};

    // Whether all that it waits for has happened.
    bool unblocked() const;

    const MemoryWait *memoryWait() const { return std::get_if<MemoryWait>(&operation); }

    // A timestamp that nothing can wait for is there to time its neighbour. No schedule parts them.
    bool measures() const { return std::holds_alternative<WriteTimestamp>(operation) && !signal; }
};

// A kernel, copy or fill: what an out-of-order list lets overlap.
bool isWork(const Operation &operation);

// Whether to run it on the spot, under the driver's lock, rather than on an engine's thread.
bool runsInline(const Operation &operation);

// False if the device failed.
bool execute(const Operation &operation);

std::string describe(const Operation &operation);

ze_kernel_timestamp_result_t kernelTimestamps(const Signal &signal);

} // namespace device
