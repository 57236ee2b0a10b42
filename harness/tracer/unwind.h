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
    bool in_python;       // one of the frames so far was the interpreter's
};

enum unwound { UNWOUND, AT_OUTERMOST, UNREADABLE, NOT_LEARNED };

static inline struct cursor cursor_at(const struct frame_link *link) {
    return (struct cursor){link->return_address, (uintptr_t)(link + 1), link->frame_pointer,
                           readable_around((uintptr_t)link), false};
}

// Moves to the caller's frame.
enum unwound unwind(struct cursor *cursor);
// The same, but quicker, for as long as frames are of the usual kind and end by `limit`. Returns
// how many it has left, and adds their addresses to the digest.
unsigned unwind_plain(struct cursor *cursor, unsigned most, uintptr_t limit, uint64_t *digest);

static inline uint64_t with_address(uint64_t digest, uintptr_t pc) {
    digest = (digest ^ pc) * 0x9e3779b97f4a7c15ull;
    return digest << 31 | digest >> 33;
}

// Call these through `aside`.
void unwind_learn(uintptr_t pc);
void unwind_forget(void);
