#include "polls.h"

#include <string.h>

#include "plan.h"
#include "spool.h"

enum { STORED_ROUNDS = 1024, LONGEST_ROUND = (1 << HELD_BITS) - 1, REPEAT_WORDS = 3 };

static bool is_counting(const struct poll_run *run) { return run->stored == STORED_ROUNDS; }

static void set_tally(struct chunk *chunk, uint64_t rounds, uint32_t held) {
    atomic_store_explicit(&chunk->tally, rounds << HELD_BITS | held, memory_order_release);
}

// Leaves room for the repeat event, which will come before the events that are held by then.
static void begin_counting(struct thread *thread) {
    struct chunk *chunk = thread->chunk;
    if ((uint64_t *)(thread->last_event - 1) - thread->next_word < REPEAT_WORDS) {
        thread->polls = (struct poll_run){0};
        return;
    }
    chunk->round_events = thread->polls.previous.event - thread->last_event;
    atomic_store_explicit(&chunk->counted_until, thread->last_event->ticks, memory_order_relaxed);
    set_tally(chunk, 0, 0);
    atomic_store_explicit(&chunk->counting_at, chunk->events, memory_order_release);
    thread->polls.current = (struct place){--thread->last_event, thread->next_word += REPEAT_WORDS};
}

static void write_repeat(struct thread *thread) {
    struct poll_run *run = &thread->polls;
    uint64_t until = thread->chunk->counted_until, *words = run->current.word - REPEAT_WORDS;
    words[0] = run->counted;
    words[1] = until;
    words[2] = thread->chunk->round_events / 2;
    *run->current.event =
        (struct event){until, REPEAT, REPEAT_WORDS, run->depth << 2 | EVENT_REGION_END};
    run->counted = 0;
}

void polls_end(struct thread *thread) {
    if (is_counting(&thread->polls))
        write_repeat(thread);
    thread->polls = (struct poll_run){0};
    spool_publish(thread);
}

// Whether the event is as in the previous round, given that all before it were. A loop may poll
// from several places, so its backtrace need not be.
static bool repeats(const struct poll_run *run, const struct event *event, const uint64_t *words) {
    const struct event *earlier = run->previous.event - (run->current.event - event);
    unsigned skipped = plan->max_backtrace_nodes && (event->depth_and_kind & 3) == EVENT_ENTRY;
    words += skipped;
    return event->value == earlier->value && event->words == earlier->words &&
           event->depth_and_kind == earlier->depth_and_kind &&
           !memcmp(words, run->previous.word + (words - run->current.word),
                   (event->words - skipped) * 8);
}

void polls_take(struct thread *thread, enum poll_role role) {
    struct poll_run *run = &thread->polls;
    struct event *event = thread->last_event;
    uint64_t *words = thread->next_word - event->words;
    uint32_t kind = event->depth_and_kind & 3, depth = event->depth_and_kind >> 2;
    if (!run->in_round && role == POLL_BEGINS) {
        run->active = run->in_round = true;
        run->current = (struct place){event + 1, words};
    }
    uint32_t length = run->current.event - event;
    if (!run->in_round || role == POLL_LEARNED || kind > EVENT_EXIT || length > LONGEST_ROUND) {
        polls_end(thread);
        return;
    }
    if (run->stored && !repeats(run, event, words)) {
        if (is_counting(run))
            write_repeat(thread);
        run->stored = 0;
    }
    if (length == 1)
        run->depth = depth;
    run->in_round = kind == EVENT_ENTRY || depth > run->depth;

    if (!is_counting(run)) {
        spool_publish(thread);
        if (!run->in_round) {
            run->previous = run->current;
            if (++run->stored == STORED_ROUNDS)
                begin_counting(thread);
        }
    } else if (run->in_round) {
        set_tally(thread->chunk, run->counted, length);
    } else {
        atomic_store_explicit(&thread->chunk->counted_until, event->ticks, memory_order_relaxed);
        set_tally(thread->chunk, ++run->counted, 0);
        thread->last_event = run->current.event;
        thread->next_word = run->current.word;
    }
}
