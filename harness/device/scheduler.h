// Decides when submitted commands run, and runs them. All of it needs the driver's lock.
#pragma once

#include "stream.h"

namespace device {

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

// Until no command is running. It lets none go that the schedule holds back.
void awaitPause();

void keepForPendingWork(const Pin &allocation);

// DEVICE_LOST once a kernel has failed.
ze_result_t status();

} // namespace scheduler
} // namespace device
