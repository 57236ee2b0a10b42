#include "page_guard.h"

#include "../process.h"
#include "x86.h"

#include <array>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <span>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>
#include <utility>

namespace device::guard {
namespace {

constexpr size_t stepBudget = 2048;
constexpr greg_t trapFlag = 0x100, faultWasWrite = 0x2;

using Handler = void(int, siginfo_t *, void *);

// One of the program's signals, which it may have a handler for, or install one for later.
struct BorrowedSignal {
    void take() {
        struct sigaction ours{}, found;
        ours.sa_sigaction = handler;
        ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
        sigfillset(&ours.sa_mask);
        sigdelset(&ours.sa_mask, SIGSEGV);
        if (sigaction(number, &ours, &found) == 0 && found.sa_sigaction != handler)
            theirs = found;
    }

    // Their handler may end by raising the signal again for the one before it, which may be ours.
    void passOn(siginfo_t *info, void *context) {
        const bool raisedAgain = info->si_code <= 0 && passedOn;
        passedOn = info->si_code > 0;
        if (raisedAgain || theirs.sa_handler == SIG_DFL || theirs.sa_handler == SIG_IGN) {
            signal(number, SIG_DFL);
            if (number != SIGSEGV || info->si_code <= 0) // A fault comes again by itself.
                raise(number);
        } else if (theirs.sa_flags & SA_SIGINFO) {
            theirs.sa_sigaction(number, info, context);
        } else {
            theirs.sa_handler(number);
        }
    }

    const int number;
    Handler *const handler;
    struct sigaction theirs{};
    bool passedOn = false;
};

Handler onFault, onTrap;

struct State {
    void (*observer)(const Access &) = nullptr;
    RangeSet unwritable, unreadable; // The first includes the second.
    Watchpoints watchpoints;
    size_t steps = 0;
    std::array<uintptr_t, 64> opened; // For the instructions that are being stepped over.
    size_t openedCount = 0;
    uint64_t lifts = 0;
    std::pair<uintptr_t, uint64_t> lastStray; // An unguarded page that faulted, and `lifts` then.
    BorrowedSignal fault{SIGSEGV, onFault}, trap{SIGTRAP, onTrap};
};

State &state() { return eternal<State>(); }

Range pageAt(uintptr_t address) { return Range{address, address + 1}.outerPages(pageSize); }

bool protect(const Range &pages, int protection) {
    return mprotect(pages.address(), pages.size(), protection) == 0;
}

void openAll() {
    for (const auto &[_, pages] : state().unwritable)
        protect(pages, PROT_READ | PROT_WRITE);
}

// False if the fault is none of ours.
bool admit(const void *address, ucontext_t &context) {
    const std::lock_guard held(lock);
    State &s = state();
    const Range page = pageAt(reinterpret_cast<uintptr_t>(address));
    if (!s.unwritable.contains(page)) {
        // Another thread may have lifted the guard since the fault, so it gets one more try.
        const std::pair stray{page.begin, s.lifts};
        return std::exchange(s.lastStray, stray) != stray;
    }
    greg_t *registers = context.uc_mcontext.gregs;
    const auto *instruction = reinterpret_cast<const uint8_t *>(registers[REG_RIP]);
    size_t width = x86::leastAccessWidth(instruction);
    if (address == page.address() && width > sizeof(double)) // It may have begun a page before.
        width = 1;
    s.observer({Range::of(address, width), (registers[REG_ERR] & faultWasWrite) != 0, instruction});
    if (!protect(page, PROT_READ | PROT_WRITE)) {
        openAll(); // The process has too many mappings to split one more.
    } else if (s.steps < stepBudget && s.openedCount < s.opened.size()) {
        ++s.steps;
        s.opened[s.openedCount++] = page.begin;
        registers[REG_EFL] |= trapFlag;
        sigdelset(&context.uc_sigmask, SIGTRAP);
    }
    return true;
}

void onFault(int, siginfo_t *info, void *raw) {
    const int error = errno;
    if (info->si_code != SEGV_ACCERR || !admit(info->si_addr, *static_cast<ucontext_t *>(raw)))
        state().fault.passOn(info, raw);
    errno = error;
}

// Functions on strings read whole vectors, and so the neighbours of what they were given.
bool mayBeOverRead(const uint8_t *next) {
    void *(*volatile chosen)(void *, const void *, size_t) = std::memmove; // For this processor.
    void *const copier = reinterpret_cast<void *>(chosen);
    Dl_info libc, own;
    if (dladdr(copier, &libc) && dladdr(next, &own) && own.dli_fbase == libc.dli_fbase)
        return _Unwind_FindEnclosingFunction(const_cast<uint8_t *>(next)) != copier;
    return x86::mayFollowStringScan(next); // Intel's compiler links its own into each program.
}

void onWatchpoint(const void *address, const ucontext_t &context) {
    const auto *next = reinterpret_cast<const uint8_t *>(context.uc_mcontext.gregs[REG_RIP]);
    if (mayBeOverRead(next))
        return;
    const std::lock_guard held(lock);
    state().observer({Range::of(address, 1), false, next, true});
}

void onTrap(int, siginfo_t *info, void *raw) {
    if (Watchpoints::raised(*info))
        return onWatchpoint(info->si_addr, *static_cast<ucontext_t *>(raw));
    greg_t &flags = static_cast<ucontext_t *>(raw)->uc_mcontext.gregs[REG_EFL];
    if (!(flags & trapFlag))
        return state().trap.passOn(info, raw);
    flags &= ~trapFlag;
    const int error = errno;
    const std::lock_guard held(lock);
    State &s = state();
    for (const uintptr_t address : std::span(s.opened.data(), std::exchange(s.openedCount, 0)))
        if (const Range page = pageAt(address); s.unwritable.contains(page))
            protect(page, s.unreadable.contains(page) ? PROT_NONE : PROT_READ);
    errno = error;
}

} // namespace

void observe(void (*observer)(const Access &)) {
    state().observer = observer;
    state().fault.take();
    state().trap.take();
}

void watchWrites(const Range &pages) {
    state().unwritable.add(pages);
    RangeSet readable;
    readable.add(pages);
    for (const Range &hidden : state().unreadable.overlapping(pages))
        readable.remove(hidden);
    for (const auto &[_, part] : readable)
        protect(part, PROT_READ);
}

void watchAll(const Range &pages) {
    if (pages.empty())
        return;
    state().unwritable.add(pages);
    state().unreadable.add(pages);
    protect(pages, PROT_NONE);
}

void watchEdges(const std::vector<Edges> &ranges) {
    Watchpoints &watchpoints = state().watchpoints;
    watchpoints.clear();
    for (const bool first : {true, false})
        for (const auto &[bytes, thread] : ranges)
            if (const uintptr_t byte = first ? bytes.begin : bytes.end - 1;
                isReadable({byte, byte + 1}))
                watchpoints.add(byte, bytes, thread);
}

bool isReadable(const Range &bytes) { return state().unreadable.overlapping(bytes).empty(); }

void lift() {
    openAll();
    State &s = state();
    s.unwritable = s.unreadable = {};
    s.watchpoints.clear();
    s.steps = 0;
    ++s.lifts;
}

} // namespace device::guard
