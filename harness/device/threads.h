// The driver's own threads, and how they sleep.
#pragma once

#include "process.h"

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <pthread.h>
#include <thread>

namespace device {

using Clock = std::chrono::steady_clock;

// A condition variable on the driver's lock.
class Condition {
public:
    void wait(Clock::time_point deadline = Clock::time_point::max()) {
        std::unique_lock lock(driverLock, std::adopt_lock);
        // Before glibc 2.30 a deadline is moved to the system's clock, where the last one
        // overflows.
        if (deadline == Clock::time_point::max())
            variable.wait(lock);
        else
            variable.wait_until(lock, deadline);
        lock.release();
    }
    void wakeOne() { variable.notify_one(); }
    void wakeAll() { variable.notify_all(); }

private:
    std::condition_variable variable;
};

void startThread(auto body) {
    // The program's asynchronous signals belong to its own threads.
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
        sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    std::thread(body).detach();
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

// Calls a function, under the driver's lock, at the earliest time that it has been set to.
class Alarm {
public:
    explicit Alarm(void (*ring)()) : ring(ring) {}

    void set(Clock::time_point time) {
        if (time >= due)
            return;
        if (!started)
            startThread([this] { run(); });
        started = true;
        due = time;
        moved.wakeOne();
    }

private:
    [[noreturn]] void run() {
        const std::lock_guard lock(driverLock);
        for (;;) {
            while (Clock::now() < due)
                moved.wait(due);
            due = Clock::time_point::max();
            ring();
        }
    }

    void (*const ring)();
    Clock::time_point due = Clock::time_point::max();
    bool started = false;
    Condition moved;
};

} // namespace device
