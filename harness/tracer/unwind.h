// Walks the native stack. The rule for each return address is worked out once and then looked up,
// so a step takes no lock, no system call and hardly any stack.
#pragma once

#include "cfi.h"
#include "memory.h"

// What `push %rbp` leaves on entry to a function.
struct frame_link {
    uint64_t frame_pointer;
    uint64_t return_address;
};

struct cursor {
    uintptr_t pc, sp, bp; // `pc` is a return address
    struct extent known;  // to be readable
};

enum unwound { UNWOUND, AT_OUTERMOST, UNREADABLE, NOT_LEARNED };

static inline struct cursor cursor_at(const struct frame_link *link) {
    return (struct cursor){link->return_address, (uintptr_t)(link + 1), link->frame_pointer,
                           readable_around((uintptr_t)link)};
}

// Moves to the caller's frame. `in_python` is set if the one that it leaves is the interpreter's.
enum unwound unwind(struct cursor *cursor, bool *in_python);

// Call these through `aside`.
void unwind_learn(uintptr_t pc);
void unwind_forget(void);
