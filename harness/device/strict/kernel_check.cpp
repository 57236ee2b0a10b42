#include "kernel_check.h"

#include "../process.h"

#include <dlfcn.h>
#include <unistd.h>

namespace device::strict {
namespace {

// OpenCL compiles kernels into memory that belongs to no library.
bool isKernelCode(const void *instruction) {
    Dl_info library;
    return !dladdr(instruction, &library);
}

} // namespace

void KernelCheck::note(const HostAccess &access, uint64_t lastArmed) {
    latest[noted++ % latest.size()] = {access, lastArmed};
}

void KernelCheck::begin(const Watch &starting, const std::set<int> &parked) {
    suspects.clear();
    for (size_t age = 1; age <= std::min(noted, latest.size()); ++age) {
        const auto &[access, lastArmed] = latest[(noted - age) % latest.size()];
        if (lastArmed < starting.armed)
            break;
        const Use *use = starting.useAt(access.bytes.begin);
        if (use && use->bytes.contains(access.bytes))
            suspects.push_back({&access, parked.contains(access.moment.thread)
                                             ? digestOf(access.bytes)
                                             : std::nullopt});
    }
    std::ranges::reverse(suspects);
    for (const auto &[access, _] : suspects) {
        const Range pages = access->bytes.outerPages(guard::pageSize);
        access->writes ? guard::watchAll(pages) : guard::watchWrites(pages);
    }
    kernel = suspects.empty() ? nullptr : &starting;
}

void KernelCheck::observe(const guard::Access &access) {
    const Range page = access.bytes.outerPages(guard::pageSize);
    const bool byKernel = isKernelCode(access.instruction), inDriver = holdsDriverLock();
    for (auto &[host, digest] : suspects) {
        // The program may have compiled code of its own, as Numba does.
        if (!inDriver && (!byKernel || host->moment.thread == threadId())) {
            if (access.writes && page.overlaps(host->bytes))
                digest.reset();
        } else if (access.bytes.overlaps(host->bytes) && (access.writes || host->writes)) {
            stop(*host, access.writes);
        }
    }
}

void KernelCheck::conclude() {
    for (const auto &[host, digest] : suspects)
        if (digest && digestOf(host->bytes) != digest)
            stop(*host, true);
    kernel = nullptr;
}

void KernelCheck::stop(const HostAccess &access, bool kernelWrites) const {
    stopAtRace(access, kernel->useAt(access.bytes.begin)->allocation.get(), kernel->command,
               kernelWrites);
}

} // namespace device::strict
