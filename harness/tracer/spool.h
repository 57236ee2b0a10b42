// Each thread appends events to a chunk of the spool that it alone writes. A chunk is a shared
// file mapping, so whatever is committed survives any death of the process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "image.h"
#include "polls.h"

enum event_kind { EVENT_ENTRY, EVENT_EXIT, EVENT_REGION_BEGIN, EVENT_REGION_END };

// With this value, an EVENT_REGION_END is a repeat event instead: the round of polls that has just
// ended at its depth was made again. Its words are how often, the ticks at the last one's end, and
// the calls in a round.
enum { REPEAT = 1 };

enum { MAX_DEPTH = (1 << 14) - 1, MAX_EVENT_WORDS = UINT16_MAX, HELD_BITS = 8, ANCHORS = 4 };

// Its thread has ended or gone on to another, and the recorder may pack and remove it.
static const uint32_t CHUNK_CLOSED = 1u << 31;

// Where backtraces are taken, an entry's first word is the number of its own, or 0.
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
    _Atomic uint32_t events; // published, which never change; and CHUNK_CLOSED
    struct clock_pair opened;
    // While `counting_at` equals `events`, the rest stands in for a repeat event and held events.
    _Atomic uint32_t counting_at;
    uint32_t round_events;
    _Atomic uint64_t tally; // the rounds counted, then HELD_BITS for the events of the next
    _Atomic uint64_t counted_until;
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
    struct poll_run polls;
    uintptr_t anchors[ANCHORS]; // by depth: where on the stack the running call's backtrace begins
};

struct thread *this_thread(void);

// Appends one event whose words `fill` writes. `fill` runs again if the chunk was too small.
void spool_append(struct thread *thread, enum event_kind kind, uint32_t value, enum poll_role role,
                  void (*fill)(struct writer *, const void *), const void *subject);

static inline void spool_publish(struct thread *thread) {
    struct chunk *chunk = thread->chunk;
    uint32_t events = (struct event *)((char *)chunk + chunk->size) - thread->last_event;
    atomic_store_explicit(&chunk->events, events, memory_order_release);
}

// The next `count` words, or null if they do not fit.
static inline uint64_t *writer_take(struct writer *writer, uint64_t count) {
    if (writer->end - writer->at < (int64_t)count) {
        writer->overflowed = true;
        return NULL;
    }
    writer->at += count;
    return writer->at - count;
}
