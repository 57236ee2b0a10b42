// The backtraces of all processes, as a tree in which those with the same callers share nodes. A
// backtrace is the number of its innermost node. Each image appends what it adds to its file
// NUMBER.backtraces, before any call names it. trace/call_tree.py reads these.
// Call everything here through `aside`.
#pragma once

#include "python.h"

// Where a frame is. Its `code` is the key of a binary or of a Python function.
struct code_place {
    uint64_t code;
    uint64_t offset; // the address within the binary, or the line
};

// With the code 0, these are the offsets. Each can only be the outermost place of a backtrace.
enum { CUT_SHORT = 1, IN_ENCLOSING_CALL = 2 };

// The place is all zeros if the frame is the tracer's own. False if the spool did not take it.
bool place_of_native(uintptr_t pc, struct code_place *place);
bool place_of_python(const struct python_frame *frame, struct code_place *place);

enum { MOST_PLACES = 513 };

// Innermost first. Returns 0 if the spool did not take it.
uint32_t call_tree_add(const struct code_place *places, size_t count);
// Whether to give up on new backtraces.
bool call_tree_is_full(void);
