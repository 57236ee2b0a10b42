// Records the entry and the exit of a call, and the edges of a region.
#pragma once

#include "targets.h"
#include "unwind.h"

// The arguments of a call, as a thunk found them. A plan's sources index this as 8-byte words.
struct frame {
    uint64_t integers[6];
    uint64_t floats[8];
    struct frame_link link;
    uint64_t stack[];
};

uint64_t traced_call(const struct frame *frame, uint32_t slot);
uint64_t forward_call(const struct frame *frame, void *function, uint64_t stack_words);

// XPTI reports a UR call in two halves, each with pointers to the arguments.
void reported_entry(const struct target *target, const void *const *parameters,
                    const struct frame_link *reporter);
void reported_exit(const struct target *target, const void *const *parameters, uint32_t status);

void mark_region(const char *name, int begins);
