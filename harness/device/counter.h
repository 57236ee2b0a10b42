// A number that may move into memory which other processes see.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace device {

class Counter {
public:
    operator uint64_t() const { return shared ? shared->load() : own; }
    uint64_t operator=(uint64_t value) { return shared ? *shared = value : own = value; }
    uint64_t operator++() { return shared ? ++*shared : ++own; }

    // From now on it has the value that is there.
    void share(std::shared_ptr<std::atomic<uint64_t>> word) { shared = std::move(word); }
    bool isShared() const { return shared != nullptr; }

private:
    uint64_t own = 0;
    std::shared_ptr<std::atomic<uint64_t>> shared;
};

} // namespace device
