#include "address_space.h"

#include "process.h"

#include <sys/mman.h>

namespace device {
namespace {

constexpr size_t leastGrowth = 64 << 20;

void *mapZeros(uintptr_t address, size_t size, int placement) {
    return mmap(reinterpret_cast<void *>(address), size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
}

class AddressSpace {
public:
    Range take(size_t size, size_t alignment, const void *wanted) {
        Range range = Range::of(wanted, size);
        if (!wanted || range.begin % alignment || range.empty() || !vacant.contains(range))
            range = firstFit(size, alignment);
        if (range.empty() && grow(size + alignment))
            range = firstFit(size, alignment);
        vacant.remove(range);
        return range;
    }

    void give(const Range &range) {
        wipe(range);
        vacant.add(range);
    }

private:
    Range firstFit(size_t size, size_t alignment) const {
        for (const auto &[_, hole] : vacant) {
            const uintptr_t begin = (hole.begin + alignment - 1) & -alignment;
            if (hole.contains({begin, begin + size}))
                return {begin, begin + size};
        }
        return {};
    }

    bool grow(size_t needed) {
        const size_t size = std::max(wholePages(needed) + 2 * devicePageSize, leastGrowth);
        const void *pages = mapZeros(top, size, 0);
        if (pages == MAP_FAILED)
            return false;
        Range range = Range::of(pages, size);
        // A spare page comes first, for programs that start just before an allocation.
        const bool continues = started && range.begin == top;
        range.begin += continues ? 0 : devicePageSize;
        vacant.add(range.innerPages(devicePageSize));
        top = range.end;
        started = true;
        return true;
    }

    RangeSet vacant;
    bool started = false;
    // Terabytes below the libraries, where Linux puts nothing by itself.
    uintptr_t top = (reinterpret_cast<uintptr_t>(&driverLock) & -leastGrowth) - (1ull << 42);
};

} // namespace

std::shared_ptr<std::byte> takeAddresses(size_t size, size_t alignment, const void *wanted) {
    const Range range = eternal<AddressSpace>().take(size, alignment, wanted);
    if (range.empty())
        return nullptr;
    return {range.address(), [range](void *) { eternal<AddressSpace>().give(range); }};
}

void wipe(const Range &pages) { mapZeros(pages.begin, pages.size(), MAP_FIXED); }

} // namespace device
