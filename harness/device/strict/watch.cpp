#include "watch.h"

#include "../process.h"
#include "../stream.h"

#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace device::strict {
namespace {

using Uses = std::vector<Use>;

void add(Uses &uses, const Range &bytes, bool writes, const Pin &allocation) {
    if (bytes.empty() || (allocation && allocation->type == ZE_MEMORY_TYPE_DEVICE))
        return;
    if (!uses.empty() && uses.back().bytes.end == bytes.begin && uses.back().writes == writes &&
        uses.back().allocation == allocation)
        uses.back().bytes.end = bytes.end;
    else
        uses.push_back({bytes, writes, allocation});
}

void addSide(Uses &uses, const Copy &copy, const Copy::Side &side, bool writes) {
    if (!side.pin && side.pin.use_count()) // An image
        return;
    for (size_t z = 0; z < copy.depth; ++z)
        for (size_t y = 0; y < copy.height; ++y)
            add(uses, Range::of(side.address + y * side.rowPitch + z * side.slicePitch, copy.width),
                writes, side.pin);
}

// A pointer may lie anywhere in a struct. A number that only looks like one does no harm.
void addPointers(Uses &uses, const std::string &argument) {
    for (size_t at = 0; at + sizeof(void *) <= argument.size(); at += sizeof(void *)) {
        const void *address;
        std::memcpy(&address, &argument[at], sizeof address);
        if (const Pin allocation = pin(address))
            add(uses, {reinterpret_cast<uintptr_t>(address), allocation->range.end}, true,
                allocation);
    }
}

// Not timestamps: the adapters poll for them.
Uses usesOf(const Operation &operation) {
    Uses uses;
    if (const auto *copy = std::get_if<Copy>(&operation)) {
        addSide(uses, *copy, copy->to, true);
        addSide(uses, *copy, copy->from, false);
    } else if (const auto *fill = std::get_if<Fill>(&operation)) {
        add(uses, Range::of(fill->address, fill->size), true, fill->pin);
    } else if (const auto *launch = std::get_if<Launch>(&operation)) {
        for (const Argument &argument : launch->arguments)
            addPointers(uses, argument.bytes);
    }
    return uses;
}

template <class... Kinds> bool isAnyOf(const Operation &operation) {
    return (std::holds_alternative<Kinds>(operation) || ...);
}

} // namespace

bool holdsDriverLock() { return driverLock.native_handle()->__data.__owner == threadId(); }

std::optional<size_t> digestOf(const Range &bytes) {
    const Range pages = bytes.outerPages(guard::pageSize);
    if (msync(pages.address(), pages.size(), MS_ASYNC) != 0)
        return std::nullopt;
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char *>(bytes.address()), bytes.size()});
}

Watch::Watch(const Stream &stream, const Command &submitted)
    : command{describe(submitted.operation) + " on " + stream.progress->kind + ' ' +
                  hex(stream.progress->owner),
              isAnyOf<Launch>(submitted.operation), submitted.appended, Moment::now()},
      uses(usesOf(submitted.operation)), waits(submitted.waits), signal(submitted.signal),
      mayNeedHost(!isWork(submitted.operation) &&
                  !isAnyOf<Marker, WriteTimestamp, CopyTimestamps>(submitted.operation)) {}

const Use *Watch::useAt(uintptr_t address) const {
    const auto found = std::ranges::find_if(
        uses, [&](const Use &use) { return use.bytes.contains({address, address + 1}); });
    return found == uses.end() ? nullptr : &*found;
}

} // namespace device::strict
