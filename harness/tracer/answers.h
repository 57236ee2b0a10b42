// How much of an output buffer a call has written. The rest is the workload's own data, and stays
// out of the trace. The tracer finds out without writing to the buffer or asking the driver.
#pragma once

#include "plan.h"

// An output with room for `capacity` elements, of the call that has these arguments.
struct buffer {
    const struct table *table;
    const struct step *step;
    const char *arguments;
    uintptr_t address;
    uint64_t capacity;
};

// Before a call that will not tell how much it has written, or that overwrites the capacity.
void answer_expect(const struct buffer *buffer);
// After a call that had no buffer and asked for the size. The next one may not ask again.
void answer_announce(const struct step *step, const char *arguments, uint64_t size);
// After a call: the elements that it has written, or -1 if that cannot be told.
int64_t answer_length(const struct buffer *buffer, bool told);
// Once the exit of a call that was expected to answer has been recorded.
void answer_forget(enum api api);
