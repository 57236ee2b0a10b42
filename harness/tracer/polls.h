// Counts a long run of identical polls instead of storing each. A round is one poll with the calls
// nested in it. Once enough are stored, a round's events are held: written behind the chunk's
// published events, compared with the last stored round, and then overwritten by the next.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What an event means to a run of polls.
enum poll_role {
    NO_POLL,
    POLL_BEGINS,  // the entry of a poll
    POLL_LEARNED, // the exit of one that must be stored, for what it told the host
};

struct place {
    struct event *event;
    uint64_t *word;
};

struct poll_run {
    bool active; // all else is zero if not
    bool in_round;
    uint32_t depth;
    uint32_t stored; // how many identical rounds end with `previous`
    struct place previous, current;
    uint64_t counted;
};

struct thread;

// Takes the thread's newest event, which is not yet published, and publishes or holds it.
void polls_take(struct thread *thread, enum poll_role role);
// Publishes the count and the held events.
void polls_end(struct thread *thread);
