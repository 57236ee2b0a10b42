#include "scheduler.h"

#include "config.h"
#include "process.h"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <pthread.h>
#include <random>
#include <thread>
#include <utility>

namespace device {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto stuckAfter = 1s;
// How long a random step waits for its command, which may itself be waiting for the host.
constexpr auto stepPatience = 1s;
constexpr uint32_t pollsBeforeRelease = 3;
constexpr size_t reorderWindow = 4;

bool unblocked(const Command &command) { return std::ranges::all_of(command.waits, &Wait::over); }

std::string name(const Signal &signal) { return signal.kind + (' ' + hex(signal.owner)); }

// A condition variable on the driver's lock.
class Condition {
public:
    void wait(Clock::time_point deadline = Clock::time_point::max()) {
        std::unique_lock lock(driverLock, std::adopt_lock);
        variable.wait_until(lock, deadline);
        lock.release();
    }
    void wakeOne() { variable.notify_one(); }
    void wakeAll() { variable.notify_all(); }

private:
    std::condition_variable variable;
};

// Threads for slow commands. There is one more whenever all are taken, since a host function or a
// kernel may block until a command of another stream has run.
struct Engines {
    std::deque<std::pair<std::shared_ptr<Stream>, Command>> jobs;
    size_t idle = 0;
    Condition hasJob, changed;
};

class Scheduler {
public:
    Scheduler() {
        // The child of a fork has none of the threads, and must not inherit a held lock.
        pthread_atfork([] { driverLock.lock(); }, [] { driverLock.unlock(); },
                       [] {
                           new (&eternal<Scheduler>().engines) Engines;
                           eternal<Scheduler>().abandonWork();
                           driverLock.unlock();
                       });
    }

    void submit(Stream &stream, Command &&command) {
        for (Wait &wait : command.waits)
            wait.goal = wait.signal->goal();
        const uint64_t position = stream.progress->position = ++stream.progress->promised;
        if (Signal *signal = command.signal.get()) {
            ++signal->promised;
            signal->producer = stream.progress->producer;
            signal->position = position;
        }
        const bool wasIdle = stream.progress->reached + 1 == position;
        const bool followsWork = std::exchange(stream.endsInWork, isWork(command.operation));
        command.trails = followsWork && command.measures() && command.waits.empty();
        if (schedule == Schedule::eager) {
            stream.released = position;
            if (wasIdle && unblocked(command) && runsInline(command.operation))
                return runHere(stream, command);
        }
        if (std::ranges::count(active, &stream, &std::shared_ptr<Stream>::get) == 0)
            active.push_back(stream.shared_from_this());
        stream.pending.push_back(std::move(command));
    }

    void advance(bool mayStep = true) {
        if (schedule == Schedule::random && mayStep)
            for (auto steps = random() % 3; steps > 0 && step(); --steps) {
            }
        pump();
        engines.changed.wakeAll();
    }

    ze_result_t poll(const Wait &wait) {
        if (!wait.over()) {
            if (schedule == Schedule::lazy && ++wait.signal->polls % pollsBeforeRelease == 0)
                demand(wait);
            advance();
        }
        return wait.over() ? status : lostOr(ZE_RESULT_NOT_READY);
    }

    ze_result_t block(const Wait &wait, uint64_t timeout) {
        if (wait.over())
            return status;
        const auto began = Clock::now();
        const auto deadline = began + std::chrono::nanoseconds(std::min(timeout, longestTimeout));
        auto quietUntil = began + stuckAfter;
        while (work(wait), !wait.over() && status == ZE_RESULT_SUCCESS) {
            const auto now = Clock::now();
            if (now >= deadline)
                return ZE_RESULT_NOT_READY;
            if (now >= quietUntil && stalled()) {
                complain(explainStall(wait));
                quietUntil = Clock::time_point::max();
            } else if (now >= quietUntil) {
                quietUntil = now + stuckAfter;
            }
            engines.changed.wait(std::min(deadline, quietUntil));
        }
        return status;
    }

    void drain(const Wait &wait, Clock::time_point deadline) {
        while (work(wait), !wait.over() && !stalled() && Clock::now() < deadline)
            engines.changed.wait(deadline);
    }

    std::vector<std::shared_ptr<Stream>> active; // Those with unfinished commands.
    ze_result_t status = ZE_RESULT_SUCCESS;

private:
    static constexpr uint64_t longestTimeout = uint64_t{1} << 62; // Far enough, yet no overflow.

    ze_result_t lostOr(ze_result_t result) const {
        return status == ZE_RESULT_SUCCESS ? result : status;
    }

    bool stalled() const {
        return std::ranges::none_of(active, [](const auto &stream) { return stream->busy; });
    }

    void abandonWork() {
        if (!active.empty())
            status = ZE_RESULT_ERROR_DEVICE_LOST;
        active.clear();
    }

    // Lets go of what a waiting host needs, as far as can be done without blocking.
    void work(const Wait &wait) {
        if (schedule == Schedule::random)
            while (!wait.over() && step()) {
            }
        if (schedule != Schedule::lazy || wait.over())
            return;
        demand(wait);
        pump();
        if (wait.over() || !stalled())
            return;
        // A signal remembers only its latest producer; an earlier one may be the one needed.
        for (const auto &stream : active)
            stream->released = stream->progress->promised;
        pump();
    }

    static bool demand(const Wait &wait) {
        const auto producer = wait.signal->producer.lock();
        if (wait.over() || !producer || producer->released >= wait.signal->position)
            return false;
        producer->released = wait.signal->position;
        return true;
    }

    // Runs one command, picked at random, to its end: so a seed gives the same order each time.
    bool step() {
        std::vector<std::shared_ptr<Stream>> candidates;
        for (const auto &stream : active)
            if (!stream->busy && !stream->pending.empty() && unblocked(stream->pending.front()))
                candidates.push_back(stream);
        if (candidates.empty())
            return false;
        Stream &stream = *candidates[random() % candidates.size()];
        auto &pending = stream.pending;
        size_t free = 0;
        while (free < std::min(pending.size(), reorderWindow) && !pending[free].ordered &&
               unblocked(pending[free]))
            ++free;
        if (free > 1) {
            const auto chosen = pending.begin() + random() % free;
            std::rotate(pending.begin(), chosen, chosen + 1);
        }
        const bool leads = pending.size() > 1 && pending.front().measures();
        stream.released = stream.progress->reached + 1 + leads;
        pump();
        for (const auto deadline = Clock::now() + stepPatience;
             stream.busy && Clock::now() < deadline;)
            engines.changed.wait(deadline);
        return true;
    }

    // Starts every command that is released and unblocked.
    void pump() {
        for (bool again = !active.empty(); std::exchange(again, false);) {
            for (const auto &stream : active)
                while (startNext(stream))
                    again = true;
            std::erase_if(active, [](const auto &s) { return !s->busy && s->pending.empty(); });
        }
    }

    // Whether that changed anything.
    bool startNext(const std::shared_ptr<Stream> &stream) {
        if (stream->busy || stream->pending.empty())
            return false;
        Command &next = stream->pending.front();
        if (stream->progress->reached >= stream->released && !next.trails)
            return false;
        if (!unblocked(next))
            return schedule == Schedule::lazy && std::ranges::any_of(next.waits, demand);
        if (runsInline(next.operation))
            runHere(*stream, next);
        else
            handOver(stream, std::move(next));
        stream->pending.pop_front();
        return true;
    }

    void runHere(Stream &stream, const Command &command) {
        const uint64_t start = command.signal && command.signal->timed ? timestamp() : 0;
        finish(stream, command, start, execute(command.operation));
    }

    void handOver(const std::shared_ptr<Stream> &stream, Command &&command) {
        if (engines.jobs.size() >= engines.idle)
            startEngine();
        stream->busy = true;
        engines.jobs.emplace_back(stream, std::move(command));
        engines.hasJob.wakeOne();
    }

    void startEngine() {
        // The program's asynchronous signals belong to its own threads.
        sigset_t blocked, previous;
        sigfillset(&blocked);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
            sigdelset(&blocked, fault);
        pthread_sigmask(SIG_BLOCK, &blocked, &previous);
        std::thread([this] { serve(); }).detach();
        pthread_sigmask(SIG_SETMASK, &previous, nullptr);
        ++engines.idle;
    }

    [[noreturn]] void serve() {
        const std::lock_guard lock(driverLock);
        for (;;) {
            while (engines.jobs.empty())
                engines.hasJob.wait();
            const auto [stream, command] = std::move(engines.jobs.front());
            engines.jobs.pop_front();
            --engines.idle;
            const uint64_t start = timestamp();
            const bool succeeded = (Unlocked(), execute(command.operation));
            ++engines.idle;
            stream->busy = false;
            finish(*stream, command, start, succeeded);
            pump();
        }
    }

    void finish(Stream &stream, const Command &command, uint64_t start, bool succeeded) {
        if (!succeeded)
            status = ZE_RESULT_ERROR_DEVICE_LOST;
        if (Signal *signal = command.signal.get()) {
            signal->reached = signal->counting ? signal->reached + 1 : 1;
            if (signal->timed) {
                signal->start = start;
                signal->end = timestamp();
            }
        }
        const uint64_t done = ++stream.progress->reached;
        while (!stream.kept.empty() && stream.kept.front().first <= done)
            stream.kept.pop_front();
        engines.changed.wakeAll();
    }

    std::string explainStall(const Wait &awaited) const {
        const auto lack = [&](const Signal &signal) {
            const auto producer = signal.producer.lock();
            if (producer && producer->progress.get() == &signal)
                return name(signal);
            if (producer && producer->progress->reached < signal.position)
                return name(signal) + ", whose signal is pending on " + name(*producer->progress);
            return name(signal) + ", which no submitted command will signal";
        };
        std::string text = "no command can run, and the host waits for " + lack(*awaited.signal);
        for (const auto &stream : active)
            for (const Wait &wait : stream->pending.front().waits)
                if (!wait.over())
                    text += "\n  the " + describe(stream->pending.front().operation) + " on " +
                            name(*stream->progress) + " waits for " + lack(*wait.signal);
        return text;
    }

    const Schedule schedule = config().schedule;
    std::mt19937_64 random{config().seed};
    Engines engines;
};

Scheduler &instance() { return eternal<Scheduler>(); }

// Ends when what has been submitted so far is complete.
Wait completion(Stream &stream) {
    if (!stream.pending.empty())
        stream.pending.back().ordered = true; // Or later commands could make up the count.
    return {stream.progress, stream.progress->promised};
}

ze_result_t await(const Wait &wait, uint64_t timeout) {
    return timeout ? instance().block(wait, timeout) : instance().poll(wait);
}

} // namespace

std::shared_ptr<Stream> Stream::create(const char *kind, const void *owner,
                                       ze_device_handle_t device) {
    auto stream = std::make_shared<Stream>();
    stream->device = device;
    stream->progress = std::make_shared<Signal>(
        Signal{.counting = true, .kind = kind, .owner = owner, .producer = stream});
    return stream;
}

namespace scheduler {

void submit(Stream &stream, Command &&command) { instance().submit(stream, std::move(command)); }

void advance(bool mayStep) { instance().advance(mayStep); }

ze_result_t wait(const std::shared_ptr<Signal> &signal, uint64_t timeout) {
    return await({signal, signal->goal()}, timeout);
}

ze_result_t wait(Stream &stream, uint64_t timeout) { return await(completion(stream), timeout); }

ze_result_t waitForDevice(ze_device_handle_t device) {
    for (const auto &stream : std::vector(instance().active))
        if (stream->device == device)
            wait(*stream, forever);
    return status();
}

void drain(Stream &stream) { instance().drain(completion(stream), Clock::time_point::max()); }

void drain(std::chrono::seconds patience) {
    const auto deadline = Clock::now() + patience;
    for (const auto &stream : std::vector(instance().active))
        instance().drain(completion(*stream), deadline);
}

void keepForPendingWork(const Pin &allocation) {
    for (const auto &stream : instance().active)
        stream->kept.emplace_back(completion(*stream).goal, allocation);
}

ze_result_t status() { return instance().status; }

} // namespace scheduler
} // namespace device
