// Tells whether the workload's pointers can be read, without a signal handler.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The heap that grows by brk needs no asking. `end` is the workload's own `__curbrk`.
void memory_watch_heap(void *const *end);

// Before a library is unmapped.
void memory_forget(void);

bool readable(uintptr_t address, size_t size);

struct extent {
    uintptr_t start, size;
};

// The thread's stack if it holds the address, else its page; or nothing, if that cannot be read.
struct extent readable_around(uintptr_t address);

// Asks the kernel each time, and may be called on the tracer's own stack at no further cost.
bool mapped_now(uintptr_t address, size_t size);

// The length of a string, at most `limit`; -1 if it runs into memory that cannot be read.
ptrdiff_t readable_length(uintptr_t address, size_t limit);

// 64-bit FNV-1a.
uint64_t digest(const void *data, size_t size);
