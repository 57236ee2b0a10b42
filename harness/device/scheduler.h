// Decides when submitted commands run, and runs them. All of it needs the driver's lock.
#pragma once

#include "command.h"

#include <chrono>
#include <deque>

namespace device {

// The commands submitted to one queue or immediate list. They run one at a time.
struct Stream : std::enable_shared_from_this<Stream> {
    static std::shared_ptr<Stream> create(const char *kind, const void *owner,
                                          ze_device_handle_t device);

    ze_device_handle_t device;
    std::shared_ptr<Signal> progress; // Counts the commands submitted and completed.
    std::deque<Command> pending;
    uint64_t released = 0;                     // How many of them the schedule has let go.
    bool endsInWork = false;                   // The last one submitted is a kernel, copy or fill.
    bool busy = false;                         // An engine's thread has one.
    std::deque<std::pair<uint64_t, Pin>> kept; // Freed memory, until that many are complete.
};

namespace scheduler {

constexpr uint64_t forever = UINT64_MAX;

// Call `advance` after the last of a batch.
void submit(Stream &stream, Command &&command);

// Lets the schedule react to new commands or to a signal from the host. Without `mayStep`,
// a random schedule picks nothing.
void advance(bool mayStep = true);

// These release the lock while they block. A timeout is in nanoseconds; zero polls.
ze_result_t wait(const std::shared_ptr<Signal> &signal, uint64_t timeout);
ze_result_t wait(Stream &stream, uint64_t timeout);
ze_result_t waitForDevice(ze_device_handle_t device);

// Like waiting for one stream or for all, but gives up on commands that cannot run.
void drain(Stream &stream);
void drain(std::chrono::seconds patience = std::chrono::years(1));

void keepForPendingWork(const Pin &allocation);

// DEVICE_LOST once a kernel has failed.
ze_result_t status();

} // namespace scheduler
} // namespace device
