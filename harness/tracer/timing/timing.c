#include "timing.h"

#include "../spool.h"
#include "state.h"

enum { ORDINAL_BITS = 40 };

// A call is named by its thread, and by how many of its kind that thread has made.
static uint64_t next_id(const struct thread *thread) {
    static _Thread_local uint64_t identity, count;
    if (identity != thread->identity) {
        identity = thread->identity;
        count = 0;
    }
    count++;
    return thread->chunk ? (uint64_t)thread->number << ORDINAL_BITS | count : 0;
}

uint64_t name_call(const struct target *target) {
    const struct timing *timing = table_at(target->table, target->function->timing);
    bool named = timing->role == TIMING_WORK || timing->role == TIMING_SUBMIT_LISTS ||
                 timing->role == TIMING_SUBMIT_GRAPH;
    return named && !target->function->skipped ? next_id(this_thread()) : 0;
}

bool forward(struct timed *call) {
    const struct function *function = call->target->function;
    call->returned = forward_call(call->frame, call->target->real, function->stack_words);
    return function->returns_value ? call->returned != 0 : (uint32_t)call->returned == 0;
}

void replace_argument(struct timed *call, unsigned word, uint64_t value) {
    const struct source *sources = table_at(call->target->table, call->target->function->sources);
    ((uint64_t *)call->frame)[sources[word].index] = value;
}

uint64_t timed_call(const struct target *target, struct frame *frame, const uint64_t *arguments) {
    const struct timing *timing = table_at(target->table, target->function->timing);
    struct timed call = {target, timing, arguments, frame, .id = name_call(target)};
    if (!state_is_usable(this_thread()->identity))
        forward(&call);
    else if (target->api == API_ZE)
        time_level_zero(&call);
    else
        time_opencl(&call);
    return call.returned;
}
