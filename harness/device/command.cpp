#include "command.h"

#include <algorithm>
#include <cstring>
#include <ctime>

namespace device {
namespace {

template <class... Cases> struct Match : Cases... {
    using Cases::operator()...;
};
template <class... Cases> Match(Cases...) -> Match<Cases...>;

// Moving this much takes less time than waking a thread.
constexpr size_t inlineBytes = 64 << 10;

void run(const Marker &) {}

void run(const Copy &copy) {
    const auto row = [](const Copy::Side &side, size_t y, size_t z) {
        return side.address + y * side.rowPitch + z * side.slicePitch;
    };
    for (size_t z = 0; z < copy.depth; ++z)
        for (size_t y = 0; y < copy.height; ++y)
            std::memmove(row(copy.to, y, z), row(copy.from, y, z), copy.width);
}

void run(const Fill &fill) {
    size_t filled = std::min(fill.size, fill.pattern.size());
    std::memcpy(fill.address, fill.pattern.data(), filled);
    for (; filled < fill.size; filled *= 2)
        std::memcpy(fill.address + filled, fill.address, std::min(filled, fill.size - filled));
}

void run(const Reset &reset) { reset.signal->reached = 0; }

void run(const WriteTimestamp &write) {
    const uint64_t now = timestamp();
    std::memcpy(write.address, &now, sizeof now);
}

void run(const CopyTimestamps &copy) {
    for (const auto &[signal, address] : copy.targets) {
        const auto result = kernelTimestamps(*signal);
        std::memcpy(address, &result, sizeof result);
    }
}

void run(const HostFunction &call) { call.function(call.data); }

void run(const MemoryWait &) {}

void run(const MemoryWrite &write) { write.run(); }

} // namespace

uint64_t timestamp() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

ze_kernel_timestamp_result_t kernelTimestamps(const Signal &signal) {
    return {{signal.start, signal.end}, {signal.start, signal.end}};
}

bool Command::unblocked() const {
    return std::ranges::all_of(waits, &Wait::over) && (!memoryWait() || memoryWait()->over());
}

bool isWork(const Operation &operation) {
    return std::holds_alternative<Copy>(operation) || std::holds_alternative<Fill>(operation) ||
           std::holds_alternative<Launch>(operation);
}

bool runsInline(const Operation &operation) {
    // Coarse-grained memory is taken from the host during a kernel, so nothing may overlap one.
    // Strict memory must know whose an access is.
    const bool serial = !opencl::sharesHostMemory() || strict::enabled;
    return std::visit(Match{
                          [&](const Copy &copy) {
                              return serial || copy.width * copy.height * copy.depth <= inlineBytes;
                          },
                          [&](const Fill &fill) { return serial || fill.size <= inlineBytes; },
                          [&](const Launch &) { return serial; },
                          [](const HostFunction &) { return false; },
                          [](const auto &) { return true; },
                      },
                      operation);
}

bool execute(const Operation &operation) {
    return std::visit(Match{
                          [](const Launch &launch) { return launch.run(); },
                          [](const auto &other) {
                              run(other);
                              return true;
                          },
                      },
                      operation);
}

std::string describe(const Operation &operation) {
    using std::string;
    return std::visit(Match{
                          [](const Marker &marker) -> string { return marker.name; },
                          [](const Copy &) -> string { return "copy"; },
                          [](const Fill &) -> string { return "fill"; },
                          [](const Launch &launch) { return "kernel " + launch.code->name; },
                          [](const Reset &) -> string { return "event reset"; },
                          [](const WriteTimestamp &) -> string { return "timestamp"; },
                          [](const CopyTimestamps &) -> string { return "timestamp query"; },
                          [](const HostFunction &) -> string { return "host function"; },
                          [](const MemoryWait &) -> string { return "wait on memory"; },
                          [](const MemoryWrite &) -> string { return "write to memory"; },
                      },
                      operation);
}

} // namespace device
