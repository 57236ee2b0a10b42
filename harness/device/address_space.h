// The device's own addresses. None is ever given back to Linux: if malloc could take over a freed
// one, a trace could not tell a copy from there from a use after free.
#pragma once

#include "ranges.h"

#include <memory>

namespace device {

constexpr size_t devicePageSize = 64 << 10;

constexpr size_t wholePages(size_t size) { return (size + devicePageSize - 1) & -devicePageSize; }

// Zeroed pages, at `wanted` if that is free. Null if there is no room. They return with their last
// owner, and stay accessible, so that a program which touches them too late lives to be checked.
std::shared_ptr<std::byte> takeAddresses(size_t size, size_t alignment = devicePageSize,
                                         const void *wanted = nullptr);

// Puts zeroed pages in place of whatever is mapped there.
void wipe(const Range &pages);

} // namespace device
