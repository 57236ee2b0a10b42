// Whether a kernel touches bytes that the host touched while it was pending.
//
// What a kernel will touch is not known, and it shares its pages with the other tenants of a pool's
// slab. So the host's accesses there are only noted, and judged when the kernel runs.
#pragma once

#include "page_guard.h"
#include "watch.h"

#include <set>

namespace device::strict {

class KernelCheck {
public:
    // `lastArmed` says which kernels it concerns.
    void note(const HostAccess &access, uint64_t lastArmed);

    // Guards the pages that the host has touched, if any. `parked` threads are inside the driver.
    void begin(const Watch &kernel, const std::set<int> &parked);
    void observe(const guard::Access &access);

    // With the pages open.
    void conclude();

    const Watch *kernel = nullptr; // The one that is being checked.

private:
    struct Noted {
        HostAccess access;
        uint64_t lastArmed = 0;
    };

    // A kernel's thread can slip through a page that is open for another's step. So the bytes are
    // compared too, unless the host may have changed them itself.
    struct Suspect {
        const HostAccess *access;
        std::optional<size_t> digest;
    };

    [[noreturn]] void stop(const HostAccess &access, bool kernelWrites) const;

    std::array<Noted, 4096> latest;
    size_t noted = 0;
    std::vector<Suspect> suspects;
};

} // namespace device::strict
