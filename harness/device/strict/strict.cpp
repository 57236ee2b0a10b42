// A command is *armed* once it could run without the host's help. From then until it is complete,
// a host access to what it writes, or a host write to what it reads, is a race on any device.
#include "strict.h"

#include "../address_space.h"
#include "../process.h"
#include "kernel_check.h"

#include <deque>
#include <unistd.h>
#include <utility>

namespace device::strict {
namespace {

using guard::Access;

// Each is guarded again after every wait.
constexpr size_t maxArmed = 1024;

// With its spare page, so that neighbours merge and need one system call.
Range pagesOf(const Allocation &allocation) {
    Range pages = allocation.range.outerPages(devicePageSize);
    pages.end += allocation.origin == Allocation::Origin::mapped ? 0 : devicePageSize;
    return pages;
}

class Monitor {
public:
    Monitor() { HostAccess::now({}); } // The first backtrace loads a library.

    void allocated(const Pin &allocation) {
        deviceMemory[allocation->range.end] = allocation;
        devicePages.add(pagesOf(*allocation));
        if (guarding)
            guard::watchAll(pagesOf(*allocation));
    }

    void freed(const Allocation &allocation) {
        lift();
        if (deviceMemory.erase(allocation.range.end))
            devicePages.remove(pagesOf(allocation));
    }

    void submitted(const Stream &stream, const std::shared_ptr<Watch> &watch) {
        unarmed[&stream].push_back(watch);
    }

    void entered() { parked.insert(threadId()); }

    void left() {
        parked.erase(threadId());
        resume();
    }

    void starting(const Watch &watch) {
        lift();
        if (watch.command.isKernel && watch.armed)
            check.begin(watch, parked);
    }

    void completed(Watch &watch) {
        if (check.kernel) {
            guard::lift();
            check.conclude();
        }
        watch.done = true;
        if (watch.armed && watch.signal && --coming[watch.signal.get()] == 0)
            coming.erase(watch.signal.get());
        armed.erase(watch.armed);
    }

    void resume() {
        const uint64_t firstNew = guarding ? lastArmed + 1 : 0;
        while (armMore()) {
        }
        guard::observe([](const Access &access) { eternal<Monitor>().observe(access); });
        if (!std::exchange(guarding, true))
            for (const auto &[_, pages] : devicePages)
                guard::watchAll(pages);
        bool hasNewTarget = false;
        for (auto it = armed.lower_bound(firstNew); it != armed.end(); ++it)
            for (Use &use : it->second->uses) {
                protect(use);
                hasNewTarget |= isOrdinaryTarget(use);
            }
        if (hasNewTarget)
            guard::watchEdges(latestOrdinaryTargets());
    }

    void lift() {
        if (!std::exchange(guarding, false))
            return;
        guard::lift();
        for (const auto &[_, watch] : armed)
            compareContents(*watch);
    }

private:
    bool isCertain(const Wait &wait) const {
        const auto found = coming.find(wait.signal.get());
        return wait.signal->reached + (found == coming.end() ? 0 : found->second) >= wait.goal;
    }

    bool canArm(const Watch &watch) const {
        return !watch.mayNeedHost && armed.size() < maxArmed &&
               std::ranges::all_of(watch.waits, [this](const Wait &it) { return isCertain(it); });
    }

    bool armMore() {
        const uint64_t before = lastArmed;
        for (auto &[_, watches] : unarmed)
            for (; !watches.empty() && (watches.front()->done || canArm(*watches.front()));
                 watches.pop_front())
                if (!watches.front()->done)
                    arm(watches.front());
        std::erase_if(unarmed, [](const auto &it) { return it.second.empty(); });
        return lastArmed != before;
    }

    void arm(const std::shared_ptr<Watch> &watch) {
        watch->armed = ++lastArmed;
        if (watch->signal)
            ++coming[watch->signal.get()];
        if (!watch->uses.empty())
            armed[watch->armed] = watch;
    }

    static bool isOrdinaryTarget(const Use &use) { return use.writes && !use.allocation; }

    std::vector<guard::Edges> latestOrdinaryTargets() const {
        std::vector<guard::Edges> targets;
        for (auto it = armed.rbegin(); it != armed.rend(); ++it)
            for (const Use &use : it->second->uses) {
                if (isOrdinaryTarget(use))
                    targets.push_back({use.bytes, it->second->command.submitted.thread});
                if (targets.size() == guard::watchpointCount)
                    return targets;
            }
        return targets;
    }

    static void protect(Use &use) {
        if (use.allocation) {
            const Range pages = use.bytes.outerPages(guard::pageSize);
            return use.writes ? guard::watchAll(pages) : guard::watchWrites(pages);
        }
        use.digest = guard::isReadable(use.bytes) ? digestOf(use.bytes) : std::nullopt;
        if (use.writes)
            guard::watchAll(use.bytes.innerPages(guard::pageSize));
    }

    static void compareContents(const Watch &watch) {
        for (const Use &use : watch.uses)
            if (const auto now = use.digest ? digestOf(use.bytes) : std::nullopt; now != use.digest)
                stopAtChange(use.bytes, !now, watch.command, use.writes);
    }

    void observe(const Access &access) {
        if (check.kernel)
            return check.observe(access);
        if (holdsDriverLock())
            return;
        const uintptr_t address = access.bytes.begin;
        const auto above = deviceMemory.upper_bound(address);
        if (above != deviceMemory.end() && above->second->range.begin <= address)
            stopAtDeviceMemory(HostAccess::now(access), *above->second);
        bool nearKernel = false;
        for (const auto &[_, watch] : armed) {
            const Use *use = watch->useAt(address);
            if (use && watch->command.isKernel)
                nearKernel = true;
            else if (use && (use->writes || access.writes))
                stopAtRace(HostAccess::now(access), use->allocation.get(), watch->command,
                           use->writes);
        }
        if (nearKernel)
            check.note(HostAccess::now(access), lastArmed);
    }

    std::map<uintptr_t, Pin> deviceMemory; // By its end.
    RangeSet devicePages;

    std::map<const Stream *, std::deque<std::shared_ptr<Watch>>> unarmed;
    std::map<uint64_t, std::shared_ptr<Watch>> armed; // Those that use memory.
    std::map<const Signal *, uint64_t> coming;        // How many armed commands will set each.
    uint64_t lastArmed = 0;

    bool guarding = false;

    std::set<int> parked; // The threads that are inside the driver.
    KernelCheck check;
};

void withMonitor(auto action) {
    if (!enabled)
        return;
    const std::lock_guard held(guard::lock);
    action(eternal<Monitor>());
}

// A host function is the program's own code.
bool touchesMemory(const Operation &operation) {
    return !std::holds_alternative<Marker>(operation) &&
           !std::holds_alternative<Reset>(operation) &&
           !std::holds_alternative<HostFunction>(operation);
}

} // namespace

void enable() {
    if (!opencl::sharesHostMemory()) {
        complain("strict memory needs Intel's CPU runtime; leave out --opencl-device");
        fail(ZE_RESULT_ERROR_UNINITIALIZED);
    }
    enabled = true;
}

Moment Moment::now() {
    if (!enabled)
        return {};
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
    return {threadId(), static_cast<uint64_t>(time.count())};
}

void allocated(const Pin &allocation) {
    if (allocation->type == ZE_MEMORY_TYPE_DEVICE)
        withMonitor([&](Monitor &monitor) { monitor.allocated(allocation); });
}

void freed(const Allocation &allocation) {
    withMonitor([&](Monitor &monitor) { monitor.freed(allocation); });
}

void submitted(const Stream &stream, Command &command) {
    withMonitor([&](Monitor &monitor) {
        command.watch = std::make_shared<Watch>(stream, command);
        monitor.submitted(stream, command.watch);
    });
}

void starting(const Command &command) {
    withMonitor([&](Monitor &monitor) {
        if (touchesMemory(command.operation))
            monitor.starting(*command.watch);
        else if (std::holds_alternative<HostFunction>(command.operation))
            monitor.resume();
    });
}

void finished(const Command &command) {
    withMonitor([&](Monitor &monitor) { monitor.completed(*command.watch); });
}

void entered() {
    withMonitor([](Monitor &monitor) { monitor.entered(); });
}

void left() {
    withMonitor([](Monitor &monitor) { monitor.left(); });
}

void suspend() {
    withMonitor([](Monitor &monitor) { monitor.lift(); });
}

} // namespace device::strict
