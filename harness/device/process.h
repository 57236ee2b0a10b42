// State that the whole process shares.
#pragma once

#include <mutex>
#include <sys/syscall.h>
#include <unistd.h>

namespace device {

// Never destroyed: runtimes call the driver from their finalisers.
template <class T> T &eternal() {
    static T *const instance = new T;
    return *instance;
}

// glibc has `gettid` only from 2.30.
inline int threadId() { return syscall(SYS_gettid); }

// Guards all state. Entry points and engines hold it except while they block or do slow work.
inline constinit std::mutex driverLock;

struct Unlocked {
    Unlocked() { driverLock.unlock(); }
    ~Unlocked() { driverLock.lock(); }
    Unlocked(const Unlocked &) = delete;
    Unlocked &operator=(const Unlocked &) = delete;
};

} // namespace device
