#include "watchpoints.h"

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace device::guard {
namespace {

// Not by `complain`, which a signal handler may not call.
void sayThatNoneIsAllowed() {
    constexpr std::string_view text =
        "callproof device: this system allows no watchpoints, so an early read of a copy's target "
        "in ordinary memory may go unseen. Allow perf_event_open, or copy to host USM.\n";
    static std::atomic_flag said;
    if (!said.test_and_set())
        std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

// Headers older than Linux 5.13 lack these two bits of the word behind `read_format`.
void askForSigtrap(perf_event_attr &event) {
    constexpr uint64_t removeOnExec = uint64_t{1} << 36, sigtrap = uint64_t{1} << 37;
    char *word = reinterpret_cast<char *>(&event) + offsetof(perf_event_attr, read_format) + 8;
    uint64_t flags;
    std::memcpy(&flags, word, sizeof flags);
    flags |= removeOnExec | sigtrap;
    std::memcpy(word, &flags, sizeof flags);
}

} // namespace

void Watchpoints::add(uintptr_t byte, const Range &within, int thread) {
    Range word;
    for (size_t width = sizeof(uint64_t); word.empty() || !within.contains(word); width /= 2)
        word = Range{byte, byte + 1}.outerPages(width);
    if (events.size() == watchpointCount ||
        std::ranges::any_of(events, [&](auto &it) { return it.word.overlaps(word); }))
        return;
    perf_event_attr event{};
    event.type = PERF_TYPE_BREAKPOINT;
    event.size = sizeof event;
    event.bp_type = HW_BREAKPOINT_RW;
    event.bp_addr = word.begin;
    event.bp_len = word.size();
    event.sample_period = 1;
    event.exclude_kernel = event.exclude_hv = true;
    askForSigtrap(event);
    const int descriptor =
        syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0 && errno != ESRCH)
        sayThatNoneIsAllowed();
    events.push_back({descriptor, word});
}

void Watchpoints::clear() {
    for (const Event &event : events) {
        ioctl(event.descriptor, PERF_EVENT_IOC_DISABLE); // A forked child may have it open too.
        close(event.descriptor);
    }
    events.clear();
}

bool Watchpoints::raised(const siginfo_t &trap) {
    constexpr int trapPerf = 6; // glibc has no name for it yet.
    return trap.si_code == trapPerf;
}

} // namespace device::guard
