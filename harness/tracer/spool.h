// Each thread appends events to a chunk of the spool that it alone writes. A chunk is a shared
// file mapping, so whatever is committed survives any death of the process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "image.h"

enum event_kind { EVENT_ENTRY, EVENT_EXIT, EVENT_REGION_BEGIN, EVENT_REGION_END };

enum { MAX_DEPTH = (1 << 14) - 1, MAX_EVENT_WORDS = UINT16_MAX };

struct event {
    uint64_t ticks;
    uint32_t value; // the function's code at entry, the status at exit
    uint16_t words;
    uint16_t depth_and_kind; // depth << 2 | kind
};

// Words fill the chunk upwards from here and events downwards from its end, so that the reader
// gets each as one array.
struct chunk {
    uint32_t size;
    uint32_t thread;
    uint32_t tid;
    _Atomic uint32_t events;
    struct clock_pair opened;
    uint64_t words[];
};

// The words of one event, being written.
struct writer {
    uint64_t *at;
    uint64_t *end;
    bool overflowed; // something did not fit and was left out
};

struct thread {
    uint64_t identity; // of the image that the rest belongs to
    struct chunk *chunk;
    uint64_t *next_word;
    struct event *last_event;
    uint32_t number;
    uint32_t depth;
    volatile bool writing;
};

struct thread *this_thread(void);

// Appends one event whose words `fill` writes. `fill` runs again if the chunk was too small.
void spool_append(struct thread *thread, enum event_kind kind, uint32_t value,
                  void (*fill)(struct writer *, const void *), const void *subject);

// The next `count` words, or null if they do not fit.
static inline uint64_t *writer_take(struct writer *writer, uint64_t count) {
    if (writer->end - writer->at < (int64_t)count) {
        writer->overflowed = true;
        return NULL;
    }
    writer->at += count;
    return writer->at - count;
}
