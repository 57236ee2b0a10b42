// The functions being traced, and the thunks that stand in for them.
#pragma once

#define THUNK_COUNT 8192
#define THUNK_SIZE 16

#ifndef __ASSEMBLER__
#include "plan.h"

struct target {
    enum api api;
    uint32_t code;                   // names the function in the spool
    const struct table *table;       // null for a build of UR that is not known
    const struct function *function; // null if the model lacks it
    void *real;
    const void *owner; // the library whose unloading frees the thunk
    bool in_use;
};

extern struct target thunk_targets[THUNK_COUNT];

struct target target_named(enum api api, const struct table *table, const char *name);

// A function that records a call and passes it on to `real`.
void *thunk_for(enum api api, const char *name, void *real, const void *owner);
// What a thunk passes its calls on to. Any other function is returned as it is.
void *thunk_bypassed(void *function);
void thunks_release(const void *owner);
#endif
