// The state of one process image: its files in the spool, its notes, and what it failed to record.
// trace/spool.py reads what is written here.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "plan.h"

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

// Why recording stopped, where it is not an errno value.
enum { LOSS_SIZE_LIMIT = -1, LOSS_REENTERED = -2, LOSS_TABLE_FULL = -3, LOSS_DISK_SPARED = -4 };

struct clock_pair {
    uint64_t ticks;
    uint64_t nanoseconds;
};

// The file NUMBER.spool. The chunks are NUMBER.0.chunk and so on.
struct image_header {
    uint32_t pid;
    _Atomic int32_t loss;
    _Atomic uint64_t loss_ticks;
    struct clock_pair attached;
    _Atomic uint32_t chunk_numbers; // taken; a thread may die before it has used its own
    _Atomic uint32_t chunks;        // that were made
    _Atomic uint32_t threads;
    uint32_t inherited_notes; // this many bytes of its notes are from before the fork
    _Atomic bool locked;      // while the image lives, so the recorder can tell when it is gone
};

// The kernel zeroes this in a forked child, which so starts a spool of its own and inherits no
// held lock. pthread_atfork cannot do it: the workload's libc is not this library's.
struct image {
    _Atomic uint64_t identity; // 0 until image_open; differs from that of every ancestor
    atomic_flag lock;
    uint32_t number;
    pid_t pid;
    size_t notes_written;
    size_t inherited_notes;
    size_t backtraces_written;
    bool has_locked;
    struct image_header *header;                    // null if the spool could not be made
    _Atomic uint64_t calls_counted[MAX_INJECTIONS]; // for each of the plan's injections
};

extern struct image *image;

bool image_attach(void);
void image_open(void);
// Where the kernel cannot wipe on fork, does it by hand.
void image_notice_fork(void);
// Maps a new chunk, or records why not and returns null.
void *image_extend(size_t size);
void image_lose(int reason);
// Maps a new file of this image, or returns null. A failure loses no call.
void *image_add_file(const char *suffix, size_t size);
// Writes all of it or nothing. A failure loses no call.
bool image_append_backtraces(const struct iovec *parts, int count);

// Whether a spool of `used` bytes may grow by `size`, and still leave the workload its disk.
bool spool_has_room(uint64_t used, size_t size);
// Growing a file past the process's limit would raise SIGXFSZ in the workload.
bool file_may_reach(uint64_t size);

void image_lock(void);
void image_unlock(void);

// Adds a line to the notes of this image and of all that are forked from it.
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

uint64_t clock_ticks(void);
// Waits for earlier loads, so that an entry is never stamped before what it was caused by.
uint64_t clock_ticks_ordered(void);
struct clock_pair clock_pair(void);
