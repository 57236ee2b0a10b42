// Reads the calling thread's frames in CPython 3.10 to 3.15. A thread that is inside a traced call
// runs no Python, so they hold still, with or without the GIL.
#pragma once

#include <stdint.h>

#include "library.h"

// Whether the library is an interpreter, of whichever version.
bool python_attach(const struct library *library);
void python_detach(void);

enum { LONGEST_TEXT = 1024 };

struct python_text {
    const void *characters;
    uint32_t length;
    uint32_t width; // 1, 2 or 4 bytes
};

struct python_frame {
    const char *code;
    int64_t instruction;
    // Unless it is 0, this frame is the last of those that one native call of the interpreter runs,
    // and the address is in that call's native frame.
    uintptr_t native_frame;
};

struct python_cursor {
    const char *frame, *cframe;
    unsigned count;
    bool cut_short;
};

// Only with a native frame of the interpreter on the stack, which shows that it has been relocated.
struct python_cursor python_frames(void);
bool python_next(struct python_cursor *cursor, struct python_frame *frame);

// Tells places apart, even if a new code object has the address of an old one.
uint64_t python_digest(const struct python_frame *frame);
struct python_text python_function(const struct python_frame *frame);
struct python_text python_file(const struct python_frame *frame);
// 0 if the instruction has none.
uint32_t python_line(const struct python_frame *frame);
