// What the timing of both APIs works with: one lock, memory, the loader, and the spool.
#pragma once

#include "../map.h"
#include "../targets.h"

#include <stddef.h>

// Not in a child that was forked from a process with such state, nor under this thread's own lock.
bool state_is_usable(uint64_t identity);

// Never hold it during a call that may wait for the device or run a callback.
void state_lock(void);
void state_unlock(void);

// Objects of one size, since the workload's malloc is not this library's. These need the lock.
struct pool {
    size_t size, limit, taken;
    void *spare;
};

// Zeroed; null beyond the limit.
void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, void *object);

void bind_handle(struct map *map, uint64_t handle, uint64_t value);

enum { MAX_FUNCTIONS = 12, MAX_PARAMETERS = 7 };

// Some functions of one loader; a process may have several.
struct loader {
    struct loader *next;
    const void *library;
    const struct target *functions[MAX_FUNCTIONS];
};

// That of `target`, or null if it lacks one of the `names`, which end in a null. Needs the lock.
const struct loader *loader_of(const struct target *target, const char *const *names);
bool is_loaded(const struct loader *loader);
// Returns whether it succeeded.
bool loader_call(const struct loader *loader, unsigned function,
                 const uint64_t arguments[MAX_PARAMETERS]);

#define CALL(loader, function, ...)                                                                \
    loader_call(loader, function, (uint64_t[MAX_PARAMETERS]){__VA_ARGS__})
#define AT(object) ((uintptr_t)(&(object)))

// One run of one command, in the spool's files NUMBER.N.times. trace/timing_files.py reads these.
struct row {
    uint64_t call; // is written last
    uint64_t submission;
    uint64_t ticks;
    int64_t start; // nanoseconds after `ticks`
    uint64_t duration;
};

// Needs the lock.
void row_append(struct row row);
