#include "stream.h"

#include <algorithm>

namespace device {
namespace {

// How far a command of an out-of-order list may jump ahead. Each pick looks at that many.
constexpr size_t randomWindow = 4, reverseWindow = 256;

void moveToHead(Stream &stream, size_t place) {
    const auto chosen = stream.pending.begin() + place;
    std::rotate(stream.pending.begin(), chosen, chosen + 1);
}

std::string name(const Signal &signal) { return signal.kind + (' ' + hex(signal.owner)); }

std::string lack(const Signal &signal) {
    const auto producer = signal.producer.lock();
    if (producer && producer->progress.get() == &signal)
        return name(signal);
    if (producer && producer->progress->reached < signal.position)
        return name(signal) + ", whose signal is pending on " + name(*producer->progress);
    return name(signal) + ", which no submitted command will signal";
}

} // namespace

std::shared_ptr<Stream> Stream::create(const char *kind, const void *owner,
                                       ze_device_handle_t device,
                                       const ze_command_queue_desc_t &desc) {
    auto stream = std::make_shared<Stream>();
    stream->device = device;
    stream->ordinal = desc.ordinal;
    stream->index = desc.index;
    stream->progress = std::make_shared<Signal>(
        Signal{.counting = true, .kind = kind, .owner = owner, .producer = stream});
    return stream;
}

bool Stream::sharesEngine(const Stream &other) const {
    return device == other.device && ordinal == other.ordinal && index == other.index;
}

size_t Stream::ready(size_t window) const {
    if (busy || pending.empty() || !pending.front().unblocked())
        return 0;
    const Command &head = pending.front();
    const auto mayOvertake = [&](const Command &command) {
        return !head.ordered && !command.ordered && command.batch == head.batch &&
               command.unblocked();
    };
    const auto end = pending.begin() + std::min(window, pending.size());
    return std::find_if_not(pending.begin() + 1, end, mayOvertake) - pending.begin();
}

std::shared_ptr<Stream> pickLatest(const Streams &streams) {
    std::shared_ptr<Stream> chosen;
    size_t place = 0;
    for (const auto &stream : streams) {
        const size_t ready = stream->ready(reverseWindow);
        if (ready &&
            (!chosen || stream->pending[ready - 1].number > chosen->pending[place].number)) {
            chosen = stream;
            place = ready - 1;
        }
    }
    if (chosen)
        moveToHead(*chosen, place);
    return chosen;
}

std::shared_ptr<Stream> pickAtRandom(const Streams &streams, std::mt19937_64 &random) {
    Streams candidates;
    std::ranges::copy_if(streams, std::back_inserter(candidates),
                         [](const auto &stream) { return stream->ready() > 0; });
    if (candidates.empty())
        return nullptr;
    const auto chosen = candidates[random() % candidates.size()];
    if (const size_t ready = chosen->ready(randomWindow); ready > 1)
        moveToHead(*chosen, random() % ready);
    return chosen;
}

std::string explainStall(const Streams &streams, const Wait &awaited) {
    std::string text = "no command can run, and the host waits for " + lack(*awaited.signal);
    for (const auto &stream : streams) {
        const Command &head = stream->pending.front();
        const std::string waitsFor = "\n  the " + describe(head.operation) + " on " +
                                     name(*stream->progress) + " waits for ";
        for (const Wait &wait : head.waits)
            if (!wait.over())
                text += waitsFor + lack(*wait.signal);
        if (const auto *memory = head.memoryWait(); memory && !memory->over())
            text += waitsFor + memory->lack();
    }
    return text;
}

} // namespace device
