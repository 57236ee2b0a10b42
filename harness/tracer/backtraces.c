#include "backtraces.h"

#include "aside.h"
#include "binaries.h"
#include "call_tree.h"
#include "map.h"
#include "plan.h"

enum { MOST_FRAMES = MOST_PLACES / 2 }; // of each language

// From the digest of a stack's addresses to its number.
static struct map seen;

struct native_frame {
    uintptr_t pc, end;
};

struct walk {
    uint64_t digest;
    uintptr_t unlearned; // the return address at which it had to stop
    unsigned count;
    unsigned ending; // 0 if it came to the outermost frame
    bool in_python;
};

// `frames` may be null.
static inline __attribute__((always_inline)) struct walk walk_native(const struct stretch *stretch,
                                                                     struct native_frame *frames) {
    struct walk walk = {.digest = 1, .ending = CUT_SHORT};
    struct cursor cursor = cursor_at(stretch->link);
    uintptr_t begin = stretch->begin, end = stretch->end >= cursor.sp ? stretch->end : UINTPTR_MAX;
    while (walk.count < MOST_FRAMES) {
        if (!frames && cursor.sp > begin &&
            (walk.count += unwind_plain(&cursor, MOST_FRAMES - walk.count, end, &walk.digest)) ==
                MOST_FRAMES)
            break;
        uintptr_t pc = cursor.pc, sp = cursor.sp;
        enum unwound unwound = unwind(&cursor);
        if (end < cursor.sp) {
            walk.ending = IN_ENCLOSING_CALL;
            break;
        }
        if (sp > begin && pc) {
            if (frames)
                frames[walk.count] = (struct native_frame){pc, cursor.sp};
            walk.digest = with_address(walk.digest, pc);
            walk.count++;
        }
        if (unwound != UNWOUND) {
            walk.unlearned = unwound == NOT_LEARNED ? pc : 0;
            walk.ending = unwound == AT_OUTERMOST ? 0 : CUT_SHORT;
            break;
        }
    }
    walk.in_python = cursor.in_python;
    return walk;
}

static uint64_t digest_of(const struct walk *walk) {
    uint64_t digest = map_mix(walk->digest, walk->ending);
    if (!walk->in_python)
        return digest;
    struct python_cursor cursor = python_frames();
    struct python_frame frame;
    for (unsigned count = 0; count <= MOST_FRAMES && python_next(&cursor, &frame); count++)
        digest = map_mix(digest, python_digest(&frame));
    return map_mix(digest, cursor.cut_short);
}

// Gives each the address of the native frame that runs it.
static unsigned collect_python(struct python_frame *frames, bool *cut_short) {
    struct python_cursor cursor = python_frames();
    unsigned count = 0;
    while (count < MOST_FRAMES && python_next(&cursor, &frames[count]))
        count++;
    *cut_short = cursor.cut_short || count == MOST_FRAMES;
    for (unsigned i = count; i-- > 1;)
        frames[i - 1].native_frame = frames[i - 1].native_frame ?: frames[i].native_frame;
    return count;
}

static uint32_t store(const struct walk *walk, const struct native_frame *native) {
    struct python_frame python[MOST_FRAMES];
    struct code_place places[MOST_PLACES], *place = places;
    bool cut_short = false;
    unsigned left = walk->in_python ? collect_python(python, &cut_short) : 0;
    const struct python_frame *next = python;
    bool in_python = false, joins = walk->ending == IN_ENCLOSING_CALL;
    for (unsigned i = 0; i <= walk->count; i++) {
        const struct binary *binary = i < walk->count ? binary_at(native[i].pc - 1) : NULL;
        in_python |= binary && binary->is_python;
        uintptr_t end = i < walk->count ? native[i].end : joins ? 0 : UINTPTR_MAX;
        for (; in_python && left && next->native_frame < end; left--)
            if (!place_of_python(next++, place++))
                return 0;
        if (i < walk->count && !place_of_native(native[i].pc, place))
            return 0;
        place += i < walk->count && place->code;
    }
    if (walk->ending || cut_short)
        *place++ = (struct code_place){0, cut_short ? CUT_SHORT : walk->ending};
    return call_tree_add(places, place - places);
}

struct novelty {
    const struct stretch *stretch;
    uint32_t number;
};

// Inlined, its arrays would be on the workload's stack.
__attribute__((noinline)) static void learn(void *subject) {
    struct novelty *novelty = subject;
    struct native_frame frames[MOST_FRAMES];
    struct walk walk = walk_native(novelty->stretch, frames);
    for (unsigned tries = 0; walk.unlearned && tries < 2 * MOST_FRAMES; tries++) {
        unwind_learn(walk.unlearned);
        walk = walk_native(novelty->stretch, frames);
    }
    if ((novelty->number = store(&walk, frames)))
        map_put(&seen, digest_of(&walk), novelty->number);
}

uint32_t backtrace_take(const struct stretch *stretch) {
    struct walk walk = walk_native(stretch, NULL);
    struct novelty novelty = {stretch, walk.unlearned ? 0 : map_get(&seen, digest_of(&walk))};
    if (!novelty.number && !call_tree_is_full())
        aside(learn, &novelty);
    return novelty.number;
}

static void forget_addresses(void) {
    unwind_forget();
    map_clear(&seen);
}

void backtraces_library_opened(const struct link_map *map) {
    if (plan->max_backtrace_nodes && binaries_add(map))
        forget_addresses();
}

void backtraces_library_closed(void *map) {
    if (binaries_remove(map))
        forget_addresses();
}
