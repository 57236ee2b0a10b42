// Besides the message, it appends a record to the file CALLPROOF_STOP_LOG, which trace/stops.py
// reads.
#include "stop.h"

#include <cinttypes>
#include <climits>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

namespace device::strict {
namespace {

// Written in one piece, so that the texts of several processes do not mix.
class Text {
public:
    [[gnu::format(printf, 2, 3)]] void add(const char *format, ...) {
        va_list arguments;
        va_start(arguments, format);
        length += std::vsnprintf(bytes + length, sizeof bytes - length, format, arguments);
        length = std::min(length, sizeof bytes - 1);
        va_end(arguments);
    }

    void writeTo(int file) const { std::ignore = write(file, bytes, length); }

private:
    char bytes[8192] = {};
    size_t length = 0;
};

// Not on the stack, which in a signal handler may be a small one. The guard's lock is held.
constinit Text message, record;

const char *verb(bool writes) { return writes ? "writes" : "reads"; }

void addPlace(uintptr_t address, const Allocation *allocation) {
    if (!allocation)
        return message.add("ordinary memory at %#" PRIxPTR, address);
    const char *type = allocation->type == ZE_MEMORY_TYPE_HOST     ? "host"
                       : allocation->type == ZE_MEMORY_TYPE_SHARED ? "shared"
                                                                   : "device";
    message.add("byte %zu of the %s allocation %#" PRIxPTR " (%zu bytes)",
                address - allocation->range.begin, type, allocation->range.begin,
                allocation->range.size());
}

void addMoment(const char *key, const Moment &moment) {
    record.add("%s %d %" PRIu64 "\n", key, moment.thread, moment.time);
}

void addCommand(const Culprit &command, bool writes) {
    message.add(", which the pending %s %s. Wait for that command first.",
                command.description.c_str(), verb(writes));
    record.add("command %s %s\n", command.isKernel ? "kernel" : "transfer", verb(writes));
    addMoment("appended", command.appended);
    addMoment("submitted", command.submitted);
}

void begin(const char *deed, uintptr_t address) {
    message.add("callproof device: the host %s ", deed);
    record.add("stop %d %s %" PRIuPTR "\n", getpid(), deed, address);
}

void addAccess(const HostAccess &access, const Allocation *allocation) {
    begin(access.isPast ? "touches" : verb(access.writes), access.bytes.begin);
    addPlace(access.bytes.begin, allocation);
    addMoment("access", access.moment);
    static char program[PATH_MAX];
    std::ignore = readlink("/proc/self/exe", program, sizeof program - 1);
    for (size_t depth = 0; void *frame : access.frames) {
        Dl_info symbol;
        link_map *library;
        // A return address lies behind its call, and a watchpoint's behind the access.
        const auto *code = static_cast<const char *>(frame) - (depth++ > 0 || access.isPast);
        if (frame && dladdr1(code, &symbol, reinterpret_cast<void **>(&library), RTLD_DL_LINKMAP))
            record.add("frame %" PRIuPTR " %s\n",
                       reinterpret_cast<uintptr_t>(code) - library->l_addr,
                       *library->l_name ? library->l_name : program);
    }
}

[[noreturn]] void stop() {
    message.add("\n");
    message.writeTo(STDERR_FILENO);
    if (const char *path = std::getenv("CALLPROOF_STOP_LOG"))
        record.writeTo(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    std::signal(SIGABRT, SIG_DFL); // OpenCL's handler would ask for a bug report to Intel.
    std::abort();
}

} // namespace

HostAccess HostAccess::now(const guard::Access &seen) {
    HostAccess access{seen.bytes, seen.writes, seen.isPast, Moment::now()};
    std::array<void *, 32> frames;
    const auto end = frames.begin() + backtrace(frames.data(), frames.size());
    const auto first = std::find(frames.begin(), end, seen.instruction);
    std::copy_n(first, std::min<size_t>(end - first, access.frames.size()), access.frames.begin());
    return access;
}

void stopAtRace(const HostAccess &access, const Allocation *allocation, const Culprit &command,
                bool commandWrites) {
    addAccess(access, allocation);
    addCommand(command, commandWrites);
    stop();
}

void stopAtChange(const Range &bytes, bool unmapped, const Culprit &command, bool commandWrites) {
    begin(unmapped ? "frees" : "changes", bytes.begin);
    message.add("%s%zu bytes of ", unmapped ? "" : "or frees ", bytes.size());
    addPlace(bytes.begin, nullptr);
    addCommand(command, commandWrites);
    stop();
}

void stopAtDeviceMemory(const HostAccess &access, const Allocation &allocation) {
    addAccess(access, &allocation);
    message.add(", which only a device can reach. Copy it, or use shared memory.");
    stop();
}

} // namespace device::strict
