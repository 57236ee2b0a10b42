// The commands of a queue or an immediate list, and which of them may run next.
#pragma once

#include "command.h"
#include "threads.h"

#include <deque>
#include <random>

namespace device {

// The commands submitted to one queue or immediate list. They run one at a time.
struct Stream : std::enable_shared_from_this<Stream> {
    static std::shared_ptr<Stream> create(const char *kind, const void *owner,
                                          ze_device_handle_t device,
                                          const ze_command_queue_desc_t &desc);

    bool sharesEngine(const Stream &other) const;

    // How many of the first `window` pending commands could run next.
    size_t ready(size_t window = 1) const;

    // No command that is submitted from now on will overtake an earlier one.
    void endBatch() { ++batch; }

    ze_device_handle_t device;
    uint32_t ordinal, index;          // Of its engine.
    std::shared_ptr<Signal> progress; // Counts the commands submitted and completed.
    std::deque<Command> pending;
    uint64_t batch = 0;
    uint64_t released = 0;                     // How many of them the schedule has let go.
    bool endsInWork = false;                   // The last one submitted is a kernel, copy or fill.
    bool busy = false;                         // An engine's thread has one.
    Clock::time_point holdsEngineUntil;        // While it is busy.
    std::deque<std::pair<uint64_t, Pin>> kept; // Freed memory, until that many are complete.
};

using Streams = std::vector<std::shared_ptr<Stream>>;

// Each chooses a ready command, moves it to the head of its stream, and returns that, or null.
std::shared_ptr<Stream> pickLatest(const Streams &streams);
std::shared_ptr<Stream> pickAtRandom(const Streams &streams, std::mt19937_64 &random);

// What the host and the first command of each stream wait for.
std::string explainStall(const Streams &streams, const Wait &awaited);

} // namespace device
