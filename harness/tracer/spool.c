#include "spool.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "aside.h"

// Chunks start small because most threads make few calls.
enum { FIRST_CHUNK = PAGE, LARGEST_CHUNK = HUGE_PAGE, GROWTH = 4, REMEMBERED_THREADS = 4096 };

enum { PREFETCHED = 512 };

static _Thread_local struct thread current;

// No code of ours runs when a thread ends. But glibc hands its stack, and with it the address of
// `current`, to a later thread, which then closes the chunk that it left.
static struct tenancy {
    _Atomic(struct thread *) address;
    struct chunk *chunk;
    size_t size;
    uint64_t identity; // of the image: a forked child must not close what its parent still writes
} tenancies[REMEMBERED_THREADS];

static struct tenancy *tenancy_of(struct thread *thread) {
    size_t first = ((uintptr_t)thread * 0x9e3779b97f4a7c15ull) >> 32;
    for (size_t i = 0; i < REMEMBERED_THREADS; i++) {
        struct tenancy *tenancy = &tenancies[(first + i) % REMEMBERED_THREADS];
        struct thread *tenant = NULL;
        if (atomic_compare_exchange_strong(&tenancy->address, &tenant, thread) || tenant == thread)
            return tenancy;
    }
    return NULL;
}

static void replace_chunk(struct thread *thread, struct chunk *chunk) {
    struct tenancy own = {.chunk = thread->chunk,
                          .size = thread->chunk ? thread->chunk->size : 0,
                          .identity = thread->identity};
    struct tenancy *tenancy = tenancy_of(thread) ?: &own;
    struct chunk *old = tenancy->chunk;
    size_t old_size = tenancy->size;
    // In this order, a fork in between leaves the child nothing wrong to unmap.
    tenancy->chunk = NULL;
    atomic_thread_fence(memory_order_seq_cst);
    if (old && tenancy->identity == thread->identity)
        old->events |= CHUNK_CLOSED;
    if (old)
        munmap(old, old_size);
    tenancy->identity = thread->identity;
    tenancy->size = chunk->size;
    atomic_thread_fence(memory_order_seq_cst);
    tenancy->chunk = chunk;

    thread->chunk = chunk;
    thread->next_word = chunk->words;
    thread->last_event = (struct event *)((char *)chunk + chunk->size);
}

static void open_chunk(void *subject) {
    struct thread *thread = subject;
    size_t size = thread->chunk ? (size_t)thread->chunk->size * GROWTH : FIRST_CHUNK;
    size = size < LARGEST_CHUNK ? size : LARGEST_CHUNK;
    struct chunk *chunk = image_extend(size);
    if (!chunk)
        return;
    if (!thread->chunk)
        thread->number = image->header->threads++;
    *chunk = (struct chunk){size, thread->number, syscall(SYS_gettid), .opened = clock_pair()};
    replace_chunk(thread, chunk);
}

__attribute__((cold, noinline)) static bool next_chunk(struct thread *thread) {
    const struct chunk *full = thread->chunk;
    if (thread->polls.active)
        polls_end(thread);
    aside(open_chunk, thread);
    return thread->chunk != full;
}

static void open_thread(void *subject) {
    image_open();
    *(struct thread *)subject = (struct thread){.identity = image->identity};
}

inline __attribute__((always_inline)) struct thread *this_thread(void) {
    image_notice_fork();
    if (__builtin_expect(current.identity != image->identity || !current.identity, false))
        aside(open_thread, &current);
    return &current;
}

static inline void append(struct thread *thread, enum event_kind kind, uint32_t value,
                          enum poll_role role, void (*fill)(struct writer *, const void *),
                          const void *subject) {
    // The time spent here is left out of the call's own.
    uint64_t ticks = kind == EVENT_ENTRY ? 0 : clock_ticks();
    if (!thread->chunk && !next_chunk(thread))
        return;
    struct writer writer;
    for (;;) {
        int64_t room = (uint64_t *)(thread->last_event - 1) - thread->next_word;
        bool roomy = room >= MAX_EVENT_WORDS;
        writer = (struct writer){thread->next_word,
                                 thread->next_word + (roomy ? MAX_EVENT_WORDS : room), room < 0};
        fill(&writer, subject);
        // What is too large for any event stays out, and the reader calls it unrecorded.
        if (!writer.overflowed || roomy)
            break;
        if (!next_chunk(thread))
            return;
    }
    *--thread->last_event =
        (struct event){ticks ?: clock_ticks_ordered(), value, writer.at - thread->next_word,
                       thread->depth << 2 | kind};
    thread->next_word = writer.at;
    // The driver's next lock would wait for these stores, if their lines had yet to be fetched.
    __builtin_prefetch((void *)((uintptr_t)thread->next_word + PREFETCHED), 1);
    __builtin_prefetch((void *)((uintptr_t)thread->last_event - PREFETCHED), 1);
    if (__builtin_expect((role == POLL_BEGINS) | thread->polls.active, false))
        polls_take(thread, role);
    else
        spool_publish(thread);
}

inline __attribute__((always_inline)) void spool_append(struct thread *thread, enum event_kind kind,
                                                        uint32_t value, enum poll_role role,
                                                        void (*fill)(struct writer *, const void *),
                                                        const void *subject) {
    if (thread->writing || thread->depth > MAX_DEPTH)
        image_lose(LOSS_REENTERED);
    // After a loss, later events would be paired with the wrong entries.
    if (!image->header || atomic_load_explicit(&image->header->loss, memory_order_relaxed))
        return;
    thread->writing = true;
    atomic_signal_fence(memory_order_seq_cst);
    append(thread, kind, value, role, fill, subject);
    atomic_signal_fence(memory_order_seq_cst);
    thread->writing = false;
}
