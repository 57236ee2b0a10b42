// Interprets a plan's steps: copies what the arguments point to into an event, as snapshots.
// A pointer that cannot be followed simply has no snapshot.
#pragma once

#include "plan.h"
#include "spool.h"

void capture(struct writer *writer, const struct table *table, uint32_t steps,
             const uint64_t *arguments);
void capture_string(struct writer *writer, uintptr_t address, size_t limit);

static inline uint64_t load_integer(const void *address, unsigned width) {
    uint64_t value = 0;
    if (width == 8)
        __builtin_memcpy(&value, address, 8);
    else if (width == 4)
        __builtin_memcpy(&value, address, 4);
    else
        for (unsigned i = 0; i < width; i++)
            value |= (uint64_t)((const uint8_t *)address)[i] << 8 * i;
    return value;
}
