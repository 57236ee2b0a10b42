// Takes the backtrace of a call. One that has been seen before costs a walk and a look-up.
#pragma once

#include <link.h>

#include "unwind.h"

// `begin` and `end` are addresses on the stack, or 0. The frames that hold them are left out.
struct stretch {
    const struct frame_link *link;
    uintptr_t begin; // so is all inside this one, which only reports the call
    uintptr_t end;   // and all outside this one, which the enclosing call's backtrace has
};

// Its number in the call tree, or 0 if it could not be stored.
uint32_t backtrace_take(const struct stretch *stretch);

// Call these through `aside`.
void backtraces_library_opened(const struct link_map *map);
void backtraces_library_closed(void *map);
