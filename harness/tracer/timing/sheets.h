// The tracer's own share of a Level Zero context: host memory for timestamps, and the devices'
// clocks. All of this needs the lock, but for `create_list`.
#pragma once

#include "../image.h"
#include "batches.h"

enum {
    ALLOCATE,
    FREE,
    GET_PROPERTIES,
    GET_TIME,
    APPEND_TIMESTAMP,
    APPEND_BARRIER,
    APPEND_COPY,
    CREATE_LIST,
    CLOSE_LIST,
    DESTROY_LIST,
    EXECUTE_LISTS,
};

enum { SLOTS = 63 };

// What the device writes to.
struct sheet {
    struct stamps slots[SLOTS];
    uint64_t copied, padding;
};

// A sheet, and the commands that it is for.
struct page {
    struct page *next;
    volatile struct sheet *sheet;
    uint32_t count;
    bool is_suspect; // the device may yet write to the sheet
    struct command commands[SLOTS];
};

struct context {
    uint64_t handle; // 0 once it is destroyed
    const struct loader *loader;
    struct page *spare;
    struct allocation *allocations;
    bool is_suspect;
};

struct clock {
    uint64_t device;
    double period; // in nanoseconds
    uint64_t mask;
    struct clock_pair host; // one moment on both clocks
    uint64_t ticks;
};

// A new one only if there is a `creator`: the call that has made a list in it.
struct context *context_of(const struct target *creator, uint64_t handle);
bool is_open(const struct context *context);
void context_end(struct context *context);

// With a sheet of zeros.
struct page *page_take(struct context *context);
void page_give(struct context *context, struct page *page);

uint64_t create_list(const struct context *context, const struct clock *clock, uint32_t ordinal);

struct clock *clock_of(uint64_t device);
// Fills in the times of `row`, if it can.
bool clock_convert(struct clock *clock, const struct loader *loader, struct stamps stamps,
                   struct row *row);
