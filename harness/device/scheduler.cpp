#include "scheduler.h"

#include "config.h"

#include <algorithm>
#include <utility>

namespace device {
namespace {

using namespace std::chrono_literals;

constexpr auto stuckAfter = 1s;
// How long a step waits for its command, which may itself be waiting for the host.
constexpr auto stepPatience = 1s;
constexpr uint32_t pollsBeforeRelease = 3;
// How long a kernel keeps its engine to itself. It may be spinning until another has run.
constexpr auto timeSlice = 2s;
// How long work is held back from a host that does not ask for it, at first and at the least.
constexpr Clock::duration firstPatience = 10s, leastPatience = 100ms;
// How long to wait for running commands to end, which may be waiting for the caller.
constexpr auto longestPause = 10s;
constexpr auto memoryPollInterval = 1ms;

void onAlarm();

bool needsPeer(const Wait &wait) { return wait.signal->isShared() && !wait.over(); }

bool waitsForPeer(const Command &command) { return std::ranges::any_of(command.waits, needsPeer); }

// Threads for slow commands. There is one more whenever all are taken, since a host function or a
// kernel may block until a command of another stream has run.
struct Engines {
    std::deque<std::pair<std::shared_ptr<Stream>, Command>> jobs;
    size_t idle = 0;
    Condition hasJob, changed;
    Alarm alarm{onAlarm};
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
        command.number = ++submitted;
        command.batch = stream.batch;
        strict::submitted(stream, command);
        if (command.signal && command.signal->isShared()) // Another process cannot ask for it.
            stream.released = position;
        if (schedule == Schedule::eager) {
            stream.released = position;
            if (wasIdle && command.unblocked() && runsInline(command.operation) &&
                hasEngine(stream, command))
                return runHere(stream, command);
        } else {
            lastChange = Clock::now();
            engines.alarm.set(lastChange + patience);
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
            if (++wait.signal->polls % pollsBeforeRelease == 0) {
                if (schedule == Schedule::lazy)
                    demand(wait);
                if (schedule == Schedule::reverse)
                    work(wait);
            }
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
            if (wait.signal->isShared())
                engines.alarm.set(now + memoryPollInterval);
            if (now >= quietUntil && stalled() && !mayHearFromPeer(wait)) {
                complain(explainStall(active, wait));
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

    void awaitPause(Clock::time_point deadline) {
        while (!stalled() && Clock::now() < deadline)
            engines.changed.wait(deadline);
    }

    // For what changes without a call to the driver: memory, and the time.
    void lookAgain() {
        if (schedule != Schedule::eager && !active.empty()) {
            if (Clock::now() >= lastChange + patience)
                giveIn();
            engines.alarm.set(lastChange + patience);
        }
        advance(false);
    }

    Streams active; // Those with unfinished commands.
    ze_result_t status = ZE_RESULT_SUCCESS;

private:
    static constexpr uint64_t longestTimeout = uint64_t{1} << 62; // Far enough, yet no overflow.

    ze_result_t lostOr(ze_result_t result) const {
        return status == ZE_RESULT_SUCCESS ? result : status;
    }

    bool stalled() const {
        return std::ranges::none_of(active, [](const auto &stream) { return stream->busy; });
    }

    // Waiting long for another process is no sign of a fault.
    bool mayHearFromPeer(const Wait &wait) const {
        return needsPeer(wait) || std::ranges::any_of(active, [](const auto &stream) {
                   return !stream->pending.empty() && waitsForPeer(stream->pending.front());
               });
    }

    void abandonWork() {
        if (!active.empty())
            status = ZE_RESULT_ERROR_DEVICE_LOST;
        active.clear();
    }

    // Lets go of what a waiting host needs, as far as can be done without blocking.
    void work(const Wait &wait) {
        if (schedule == Schedule::random || schedule == Schedule::reverse)
            while (!wait.over() && step()) {
            }
        if (schedule != Schedule::lazy || wait.over())
            return;
        demand(wait);
        pump();
        if (wait.over() || !stalled())
            return;
        // A signal remembers only its latest producer; an earlier one may be the one needed.
        releaseAll();
        pump();
    }

    // The host may be spinning on memory, or waiting for a host function by a lock of its own.
    // One that does so once will do it again, so it is kept waiting less each time.
    void giveIn() {
        if (std::ranges::any_of(active, [](const auto &stream) { return stream->ready() > 0; }))
            patience = std::max(patience / 4, leastPatience);
        const uint64_t before = submitted;
        if (schedule == Schedule::lazy)
            releaseAll();
        else
            while (submitted == before && step()) {
            }
        lastChange = Clock::now();
    }

    // Whether that changed anything.
    bool releaseAll() {
        bool changed = false;
        for (const auto &stream : active) {
            const uint64_t all = stream->progress->promised;
            changed |= std::exchange(stream->released, all) < all;
        }
        return changed;
    }

    static bool demand(const Wait &wait) {
        const auto producer = wait.signal->producer.lock();
        if (wait.over() || !producer || producer->released >= wait.signal->position)
            return false;
        producer->released = wait.signal->position;
        return true;
    }

    // Runs one command to its end, so that the order is the same each time.
    bool step() {
        const auto stream =
            schedule == Schedule::reverse ? pickLatest(active) : pickAtRandom(active, random);
        if (!stream)
            return false;
        const bool leads = stream->pending.size() > 1 && stream->pending.front().measures();
        stream->released = stream->progress->reached + 1 + leads;
        pump();
        for (const auto deadline = Clock::now() + stepPatience;
             stream->busy && Clock::now() < deadline;)
            engines.changed.wait(deadline);
        return true;
    }

    // As on a GPU, the streams of one engine take turns in the order of submission. No
    // specification promises that, so the other schedules do not. A command that waits is passed.
    bool hasEngine(const Stream &stream, const Command &command) {
        for (const auto &other : active) {
            if (other.get() == &stream || !other->sharesEngine(stream))
                continue;
            if (other->busy && Clock::now() < other->holdsEngineUntil) {
                engines.alarm.set(other->holdsEngineUntil);
                return false;
            }
            if (other->ready() && other->pending.front().number < command.number)
                return false;
        }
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
        if (next.memoryWait() || waitsForPeer(next))
            engines.alarm.set(Clock::now() + memoryPollInterval);
        if (stream->progress->reached >= stream->released && !next.trails)
            return false;
        if (!next.unblocked()) // Any command may be the one that writes the memory.
            return schedule == Schedule::lazy &&
                   (next.memoryWait() ? releaseAll() : std::ranges::any_of(next.waits, demand));
        if (schedule == Schedule::eager && !hasEngine(*stream, next))
            return false;
        if (runsInline(next.operation))
            runHere(*stream, next);
        else
            handOver(stream, std::move(next));
        stream->pending.pop_front();
        return true;
    }

    void runHere(Stream &stream, const Command &command) {
        strict::starting(command);
        const uint64_t start = command.signal && command.signal->timed ? timestamp() : 0;
        finish(stream, command, start, execute(command.operation));
    }

    void handOver(const std::shared_ptr<Stream> &stream, Command &&command) {
        if (engines.jobs.size() >= engines.idle) {
            startThread([this] { serve(); });
            ++engines.idle;
        }
        stream->busy = true;
        stream->holdsEngineUntil = Clock::now() + (isWork(command.operation) ? timeSlice : 0s);
        engines.jobs.emplace_back(stream, std::move(command));
        engines.hasJob.wakeOne();
    }

    [[noreturn]] void serve() {
        const std::lock_guard lock(driverLock);
        for (;;) {
            while (engines.jobs.empty())
                engines.hasJob.wait();
            const auto [stream, command] = std::move(engines.jobs.front());
            engines.jobs.pop_front();
            --engines.idle;
            strict::starting(command);
            const uint64_t start = timestamp();
            const bool succeeded = (Unlocked(), execute(command.operation));
            ++engines.idle;
            stream->busy = false;
            finish(*stream, command, start, succeeded);
            pump();
        }
    }

    void finish(Stream &stream, const Command &command, uint64_t start, bool succeeded) {
        strict::finished(command);
        if (!succeeded)
            status = ZE_RESULT_ERROR_DEVICE_LOST;
        if (Signal *signal = command.signal.get()) {
            signal->counting ? ++signal->reached : signal->reached = 1;
            if (signal->timed) {
                signal->start = start;
                signal->end = timestamp();
            }
        }
        if (schedule != Schedule::eager)
            lastChange = Clock::now();
        const uint64_t done = ++stream.progress->reached;
        while (!stream.kept.empty() && stream.kept.front().first <= done)
            stream.kept.pop_front();
        engines.changed.wakeAll();
    }

    const Schedule schedule = config().schedule;
    std::mt19937_64 random{config().seed};
    uint64_t submitted = 0;
    Clock::time_point lastChange; // When a command was last submitted or completed.
    Clock::duration patience = firstPatience;
    Engines engines;
};

Scheduler &instance() { return eternal<Scheduler>(); }

void onAlarm() { instance().lookAgain(); }

// Ends when what has been submitted so far is complete.
Wait completion(Stream &stream) {
    stream.endBatch(); // Or later commands could make up the count.
    return {stream.progress, stream.progress->promised};
}

ze_result_t await(const Wait &wait, uint64_t timeout) {
    return timeout ? instance().block(wait, timeout) : instance().poll(wait);
}

} // namespace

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

void awaitPause() { instance().awaitPause(Clock::now() + longestPause); }

void keepForPendingWork(const Pin &allocation) {
    for (const auto &stream : instance().active)
        stream->kept.emplace_back(completion(*stream).goal, allocation);
}

ze_result_t status() { return instance().status; }

} // namespace scheduler
} // namespace device
