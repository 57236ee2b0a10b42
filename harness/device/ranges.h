// Ranges of addresses, and sets of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace device {

struct Range {
    uintptr_t begin = 0, end = 0;

    static Range of(const void *address, size_t size) {
        const auto begin = reinterpret_cast<uintptr_t>(address);
        return {begin, begin + size};
    }

    std::byte *address() const { return reinterpret_cast<std::byte *>(begin); }
    size_t size() const { return end - begin; }
    bool empty() const { return begin >= end; }
    bool contains(const Range &part) const { return begin <= part.begin && part.end <= end; }
    bool overlaps(const Range &other) const { return begin < other.end && other.begin < end; }

    // The pages that it touches, and those that it covers.
    Range outerPages(size_t page) const { return {begin & -page, (end + page - 1) & -page}; }
    Range innerPages(size_t page) const { return {(begin + page - 1) & -page, end & -page}; }
};

// Ranges that touch are merged.
class RangeSet {
public:
    void add(Range range) {
        if (range.empty())
            return;
        for (auto it = byEnd.lower_bound(range.begin);
             it != byEnd.end() && it->second.begin <= range.end; it = byEnd.erase(it))
            range = {std::min(range.begin, it->second.begin), std::max(range.end, it->second.end)};
        byEnd[range.end] = range;
    }

    void remove(const Range &range) {
        for (const Range &met : overlapping(range)) {
            byEnd.erase(met.end);
            add({met.begin, range.begin});
            add({range.end, met.end});
        }
    }

    bool contains(const Range &range) const {
        const auto found = byEnd.upper_bound(range.begin);
        return found != byEnd.end() && found->second.contains(range);
    }

    std::vector<Range> overlapping(const Range &range) const {
        std::vector<Range> met;
        for (auto it = byEnd.upper_bound(range.begin);
             it != byEnd.end() && it->second.overlaps(range); ++it)
            met.push_back(it->second);
        return met;
    }

    // Over pairs of an end and a range, in ascending order.
    auto begin() const { return byEnd.begin(); }
    auto end() const { return byEnd.end(); }

private:
    std::map<uintptr_t, Range> byEnd;
};

} // namespace device
