#include "answers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "capture.h"
#include "memory.h"

enum { ANNOUNCEMENTS = 1024 };

// The buffer of the thread's current query in each API, as it was before the call.
static _Thread_local struct earlier {
    uintptr_t address;
    uint64_t capacity;
    void *copy; // null if it is not needed
    size_t copy_size;
} earlier_by_api[API_CL + 1];

// Each is the upper half of a question's hash, then the size of its answer.
static _Atomic uint64_t announcements[ANNOUNCEMENTS];

// The arguments in front of the capacity say what is asked, and of which object.
static uint64_t announcement(const struct step *step, const char *arguments, uint32_t size) {
    uint64_t hash = step->count.offset + 1;
    for (unsigned at = 0; at < step->count.offset; at += 8)
        hash = (hash ^ hash >> 32 ^ load_integer(arguments + at, 8)) * 0x9e3779b97f4a7c15ull;
    return (hash & ~(uint64_t)UINT32_MAX) | size;
}

static _Atomic uint64_t *place_of(uint64_t announced) {
    return &announcements[(announced >> 32) % ANNOUNCEMENTS];
}

void answer_announce(const struct step *step, const char *arguments, uint64_t size) {
    uint64_t announced = announcement(step, arguments, size);
    atomic_store_explicit(place_of(announced), announced, memory_order_relaxed);
}

static bool was_announced(const struct buffer *buffer) {
    uint64_t announced = announcement(buffer->step, buffer->arguments, buffer->capacity);
    return atomic_load_explicit(place_of(announced), memory_order_relaxed) == announced;
}

static struct shape shape_of(const struct buffer *buffer) {
    const struct answers *answers = table_at(buffer->table, buffer->step->answers);
    uint32_t query = load_integer(buffer->arguments + answers->query.offset, answers->query.width);
    const struct shape *shape =
        bsearch(&query, answers->shapes, answers->count, sizeof *shape, compare_keys);
    return shape ? *shape : (struct shape){query, SHAPE_ARRAY, buffer->step->size};
}

// A buffer of one element, or of one word, is a variable of the answer's own type.
static bool is_one_variable(const struct buffer *buffer, struct shape shape) {
    uint64_t size = buffer->capacity * buffer->step->size;
    return size <= 8 || size <= shape.size;
}

static void forget(struct earlier *earlier) {
    if (earlier->copy)
        munmap(earlier->copy, earlier->copy_size);
    *earlier = (struct earlier){0};
}

void answer_expect(const struct buffer *buffer) {
    struct earlier *earlier = &earlier_by_api[buffer->table->api];
    size_t size = buffer->capacity * buffer->step->size;
    void *copy = NULL;
    if (!buffer->step->count.indirect) {
        if (size <= 8)
            return;
        struct shape shape = shape_of(buffer);
        if (shape.kind != SHAPE_ARRAY || is_one_variable(buffer, shape) || was_announced(buffer))
            return;
        // No event could hold more.
        size = size < MAX_EVENT_WORDS * 8 ? size : MAX_EVENT_WORDS * 8;
        if (!readable(buffer->address, size))
            return;
        copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (copy == MAP_FAILED)
            return;
        memcpy(copy, (const void *)buffer->address, size);
    }
    forget(earlier);
    *earlier = (struct earlier){buffer->address, buffer->capacity, copy, size};
}

// In bytes. The copy stays, because an event that did not fit into its chunk is filled again.
static int64_t up_to_last_change(const struct buffer *buffer, uint32_t element) {
    const struct earlier *earlier = &earlier_by_api[buffer->table->api];
    if (earlier->address != buffer->address || !earlier->copy ||
        !readable(buffer->address, earlier->copy_size))
        return -1;
    const char *before = earlier->copy, *after = (const char *)buffer->address;
    size_t size = earlier->copy_size;
    while (size && before[size - 1] == after[size - 1])
        size--;
    return size ? (int64_t)((size + element - 1) / element * element) : -1;
}

// In bytes, which may be more than the buffer has.
static int64_t size_by_shape(const struct buffer *buffer) {
    struct shape shape = shape_of(buffer);
    if (shape.kind == SHAPE_FIXED)
        return shape.size;
    if (shape.kind == SHAPE_TEXT) {
        ptrdiff_t length = readable_length(buffer->address, buffer->capacity);
        return length < 0 ? -1 : length + 1;
    }
    if (is_one_variable(buffer, shape) || was_announced(buffer))
        return buffer->capacity * buffer->step->size;
    return up_to_last_change(buffer, shape.size);
}

int64_t answer_length(const struct buffer *buffer, bool told) {
    uint64_t length = buffer->capacity;
    if (buffer->step->count.indirect) {
        // Level Zero answers a capacity that is too small with the one that it needs.
        const struct earlier *earlier = &earlier_by_api[buffer->table->api];
        length = earlier->address == buffer->address ? earlier->capacity : length;
    } else if (!told && buffer->capacity * buffer->step->size > 4) {
        int64_t size = size_by_shape(buffer);
        if (size < 0)
            return -1;
        length = size / buffer->step->size;
    }
    return length < buffer->capacity ? length : buffer->capacity;
}

void answer_forget(enum api api) { forget(&earlier_by_api[api]); }
