#include "targets.h"

#include <string.h>

#include "image.h"
#include "memory.h"

extern char thunks[THUNK_COUNT][THUNK_SIZE];

struct target thunk_targets[THUNK_COUNT];

// Codes of functions that the model lacks have this bit, and a note gives their name.
static const uint32_t UNMODELLED = 1u << 31;

struct target target_named(enum api api, const struct table *table, const char *name) {
    struct target target = {api, .table = table, .function = table_function(table, name)};
    if (target.function) {
        target.code = table->first_code + (target.function - table->functions);
    } else {
        target.code = UNMODELLED | digest(name, strlen(name));
        note("function %u %d %s", target.code, api, name);
    }
    return target;
}

// A driver serves the same function to whoever asks, and they may compare the pointers.
static struct target *served_before(const struct target *wanted) {
    for (struct target *target = thunk_targets; target < thunk_targets + THUNK_COUNT; target++)
        if (target->in_use && target->real == wanted->real && target->code == wanted->code)
            return target;
    return NULL;
}

// Goes round, so that a released thunk keeps working for as long as possible: libraries are
// released at exit too, and the finalisers of others still call them.
static struct target *vacant(void) {
    static size_t next;
    for (size_t tries = 0; tries < THUNK_COUNT; tries++) {
        struct target *target = &thunk_targets[next++ % THUNK_COUNT];
        if (!target->in_use)
            return target;
    }
    return NULL;
}

void *thunk_bypassed(void *function) {
    uintptr_t offset = (uintptr_t)function - (uintptr_t)thunks;
    return offset < sizeof thunks ? thunk_targets[offset / THUNK_SIZE].real : function;
}

void *thunk_for(enum api api, const char *name, void *real, const void *owner) {
    if (thunk_bypassed(real) != real)
        return real;
    struct target wanted = target_named(api, plan_next_table(api, NULL), name);
    wanted.real = real;
    wanted.owner = owner;
    wanted.in_use = true;

    image_lock();
    struct target *target = owner ? NULL : served_before(&wanted);
    if (!target && (target = vacant()))
        *target = wanted;
    image_unlock();
    if (target)
        return thunks[target - thunk_targets];
    image_open();
    image_lose(LOSS_TABLE_FULL);
    return real;
}

void thunks_release(const void *owner) {
    image_lock();
    for (struct target *target = thunk_targets; target < thunk_targets + THUNK_COUNT; target++)
        if (target->owner == owner)
            target->in_use = false;
    image_unlock();
}
