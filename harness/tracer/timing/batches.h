// Where a Level Zero device writes the timestamps around each command, and how they are read. The
// host never waits for them: it takes those that have arrived whenever the workload makes a call.
// All of this needs the lock, unless it says otherwise.
#pragma once

#include "state.h"

struct stamps {
    uint64_t start, end;
};

struct command {
    uint64_t call;   // 0 if its times are not wanted
    uint64_t signal; // its event
    bool broken;     // a timestamp was refused
    struct stamps seen;
};

// The timed commands of a list or a graph. Each run of it writes to the same places.
struct batch {
    struct batch *next_active;
    struct context *context;
    struct clock *clock;
    uint32_t ordinal;
    uint32_t references;
    bool immediate, active;
    bool overrun;                        // its last run will go unread
    struct page *first_page, *last_page; // of an immediate list, its runs own them
    struct run *first_run, *last_run;    // not yet read, oldest first
    struct run *unsaved;                 // the first of those that the next run would overwrite
    uint64_t spent_carrier;
};

// Where a command's timestamps go. Without a `command` there is no room.
struct slot {
    struct command *command;
    const struct loader *loader;
    uintptr_t start, end;
};

struct batch *batch_create(const struct target *creator, uint64_t context, uint64_t device,
                           uint32_t ordinal, bool immediate);
// An empty one for the same engine, which runs only when it is submitted.
struct batch *batch_like(const struct batch *other);
void batch_release(struct batch *batch);

struct slot batch_add(struct batch *batch);
void batch_submitted(struct batch *batch, uint64_t submission);

// The calls below need no lock.

struct waits {
    uint64_t count, events;
};

bool append_timestamp(const struct loader *loader, uint64_t list, uintptr_t address,
                      struct waits waits);

// Before a batch is submitted again, has the device copy what its last run wrote, unless the host
// has read that. The copy goes to the list or the queue that is given; with neither, it is lost.
void batch_save(struct batch *batch, uint64_t immediate_list, struct waits waits, uint64_t queue);

// Reads what has arrived. `event`, if given, has just been seen signalled.
void batches_collect(uint64_t event);
// A command's last timestamp follows its event, so a list may still be running when the program
// believes it to be done. This gives it a moment.
void batch_settle(struct batch *batch);
void context_close(uint64_t handle);
