// Unified shared memory.
#pragma once

#include "oneapi.h"

#include <memory>

namespace device {

struct Allocation;

// Keeps memory from reuse while a command names it, even if the program frees it too early.
using Pin = std::shared_ptr<const Allocation>;

// Null for an address outside every allocation.
Pin pin(const void *address);

} // namespace device
