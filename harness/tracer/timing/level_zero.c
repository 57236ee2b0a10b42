// Appends a timestamp before and after each kernel and transfer. The first waits for the command's
// events too, so that waiting is not counted. Neither has an event of its own.
#include "../memory.h"
#include "batches.h"
#include "timing.h"

enum { MAX_LISTS = 1 << 20, MAX_CAPTURES = 1 << 10, ORDINAL_AT = 16 };
// The capture has ended nevertheless.
static const uint32_t UNJOINED_FORKS = 0x78000029;

struct list {
    struct batch *batch;
    uint64_t capture; // the number of the last that it took part in
    bool numbered;    // its next command is a mutable one
};

// One that has not ended.
struct capture {
    struct capture *next;
    uint64_t number;
    struct batch *batch;
    bool paused;
};

static struct pool list_pool = {sizeof(struct list), .limit = MAX_LISTS};
static struct pool capture_pool = {sizeof(struct capture), .limit = MAX_CAPTURES};
static struct map lists, graphs, captured_events;
static struct capture *captures;

static struct list *list_of(uint64_t handle) { return (void *)map_get(&lists, handle); }
static struct batch *graph_of(uint64_t handle) { return (void *)map_get(&graphs, handle); }

// Of an array that the workload passed; 0 if it cannot be read.
static uint64_t element(uint64_t array, uint64_t index) {
    return readable(array + 8 * index, 8) ? ((const uint64_t *)array)[index] : 0;
}

static uint64_t created(const struct timed *call) { return element(operand(call, CREATED), 0); }

static struct waits waits_of(const struct timed *call) {
    return (struct waits){operand(call, WAIT_COUNT), operand(call, WAITS)};
}

static struct batch *shared(struct batch *batch) {
    if (batch)
        batch->references++;
    return batch;
}

// These two take over the reference.
static void bind_list(uint64_t handle, struct batch *batch) {
    struct list *list = list_of(handle);
    if (list) {
        batch_release(list->batch);
        pool_give(&list_pool, list);
    }
    if ((list = batch && handle ? pool_take(&list_pool) : NULL))
        list->batch = batch;
    else
        batch_release(batch);
    bind_handle(&lists, handle, (uintptr_t)list);
}

static void bind_graph(uint64_t handle, struct batch *batch) {
    batch_release(handle ? graph_of(handle) : batch);
    bind_handle(&graphs, handle, (uintptr_t)batch);
}

static struct capture *numbered_capture(uint64_t number) {
    struct capture *capture = captures;
    while (capture && capture->number != number)
        capture = capture->next;
    return capture;
}

static struct capture *recording(uint64_t number) {
    struct capture *capture = numbered_capture(number);
    return capture && !capture->paused ? capture : NULL;
}

// A list joins a capture by waiting for an event whose signal was captured.
static struct capture *capture_for(struct list *list, struct waits waits) {
    struct capture *capture = recording(list->capture);
    for (uint64_t i = 0; captures && !capture && list->batch->immediate && i < waits.count; i++) {
        uint64_t event = element(waits.events, i);
        if (!event)
            break;
        if ((capture = recording(map_get(&captured_events, event))))
            list->capture = capture->number;
    }
    return capture;
}

static struct slot prepare(const struct timed *call, struct list *list) {
    struct capture *capture = capture_for(list, waits_of(call));
    if (captures)
        bind_handle(&captured_events, operand(call, SIGNAL), capture ? capture->number : 0);
    // A timestamp would take the number that is meant for the command.
    bool numbered = list->numbered;
    list->numbered = false;
    struct batch *batch = capture ? capture->batch : list->batch;
    if (!call->id || numbered || batch->context != list->batch->context ||
        batch->clock != list->batch->clock)
        return (struct slot){0};
    struct slot slot = batch_add(batch);
    if (slot.command)
        *slot.command = (struct command){call->id, .signal = operand(call, SIGNAL)};
    return slot;
}

static void discard(struct command *command, bool broken) {
    state_lock();
    command->call = 0;
    command->broken = broken;
    state_unlock();
}

static void append(struct timed *call) {
    uint64_t handle = operand(call, TARGET);
    state_lock();
    struct list *list = list_of(handle);
    struct slot slot = list ? prepare(call, list) : (struct slot){0};
    state_unlock();
    bool begun = slot.command && append_timestamp(slot.loader, handle, slot.start, waits_of(call));
    bool succeeded = forward(call);
    if (begun && !succeeded)
        discard(slot.command, false);
    bool ended = begun && append_timestamp(slot.loader, handle, slot.end, (struct waits){0});
    if (slot.command && !ended)
        discard(slot.command, true);
    if (succeeded)
        batches_collect(0);
}

// With a reference.
static struct batch *submitted(const struct timed *call, uint64_t index) {
    uint64_t subject = operand(call, SUBJECT);
    if (call->timing->role == TIMING_SUBMIT_GRAPH)
        return shared(graph_of(subject));
    const struct list *list = list_of(element(subject, index));
    return list ? shared(list->batch) : NULL;
}

static void submit(struct timed *call) {
    uint64_t target = operand(call, TARGET), count = 1;
    if (call->timing->role == TIMING_SUBMIT_LISTS)
        count = readable(operand(call, SUBJECT), 8 * operand(call, SUBJECT_COUNT))
                    ? operand(call, SUBJECT_COUNT)
                    : 0;
    bool to_queue = call->timing->words[WAITS] == NO_WORD;
    for (uint64_t i = 0; i < count; i++) {
        state_lock();
        struct batch *batch = submitted(call, i);
        const struct list *list = to_queue ? NULL : list_of(target);
        // A submission goes past a capture, but a copy would not.
        bool can_copy = list && list->batch->immediate && !captures;
        state_unlock();
        if (batch)
            batch_save(batch, can_copy ? target : 0, waits_of(call), to_queue ? target : 0);
        state_lock();
        batch_release(batch);
        state_unlock();
    }
    if (!forward(call))
        return;
    state_lock();
    for (uint64_t i = 0; i < count; i++) {
        struct batch *batch = submitted(call, i);
        if (batch)
            batch_submitted(batch, call->id);
        batch_release(batch);
    }
    state_unlock();
    batches_collect(0);
}

// The handle is let go first: another thread may be given it as soon as it is destroyed.
static void destroy(struct timed *call) {
    uint64_t handle = operand(call, SUBJECT);
    bool is_graph = call->timing->role == TIMING_DESTROY_GRAPH;
    state_lock();
    const struct list *list = is_graph ? NULL : list_of(handle);
    struct batch *batch = shared(is_graph ? graph_of(handle) : list ? list->batch : NULL);
    (is_graph ? bind_graph : bind_list)(handle, NULL);
    state_unlock();
    if (batch)
        batch_settle(batch);
    forward(call);
    state_lock();
    batch_release(batch);
    state_unlock();
}

static void reset(struct timed *call) {
    uint64_t handle = operand(call, TARGET);
    const struct list *list = list_of(handle);
    if (list)
        batch_settle(list->batch);
    if (!forward(call) || !list || list->batch->immediate)
        return;
    state_lock();
    bind_list(handle, batch_like(list->batch));
    state_unlock();
}

static void begin_capture(struct list *list, uint64_t graph) {
    static uint64_t numbers;
    struct batch *batch = batch_like(list->batch);
    struct capture *capture = batch ? pool_take(&capture_pool) : NULL;
    if (!capture)
        return batch_release(batch);
    *capture = (struct capture){captures, list->capture = ++numbers, .batch = batch};
    captures = capture;
    bind_graph(graph, shared(batch));
}

static void end_capture(struct capture *capture) {
    struct capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    batch_release(capture->batch);
    pool_give(&capture_pool, capture);
}

static struct batch *batch_of_new_list(const struct timed *call) {
    uintptr_t ordinal = operand(call, DESCRIPTOR) + ORDINAL_AT;
    return batch_create(call->target, operand(call, CONTEXT), operand(call, DEVICE),
                        readable(ordinal, 4) ? *(const uint32_t *)ordinal : 0,
                        call->timing->role == TIMING_CREATE_IMMEDIATE_LIST);
}

// After a call that succeeded, and that nothing is added to.
static void take_note(const struct timed *call) {
    enum role_in_timing role = call->timing->role;
    uint64_t subject = operand(call, SUBJECT);
    struct list *list = list_of(role == TIMING_CLONE_LIST ? subject : operand(call, TARGET));
    struct capture *capture = list ? numbered_capture(list->capture) : NULL;
    switch (role) {
    case TIMING_CREATE_LIST:
    case TIMING_CREATE_IMMEDIATE_LIST:
        return bind_list(created(call), batch_of_new_list(call));
    case TIMING_CLONE_LIST:
        return bind_list(created(call), list ? shared(list->batch) : NULL);
    case TIMING_INSTANTIATE:
        return bind_graph(created(call), shared(graph_of(subject)));
    case TIMING_NUMBER_COMMAND:
        if (list)
            list->numbered = true;
        return;
    case TIMING_BEGIN_CAPTURE:
        if (list)
            begin_capture(list, subject);
        return;
    case TIMING_GET_GRAPH:
    case TIMING_END_CAPTURE:
        if (capture)
            bind_graph(created(call), shared(capture->batch));
        if (capture && role == TIMING_END_CAPTURE)
            end_capture(capture);
        return;
    case TIMING_PAUSE_CAPTURE:
    case TIMING_RESUME_CAPTURE:
        for (capture = captures; capture; capture = capture->next)
            if (capture->batch == graph_of(subject))
                capture->paused = role == TIMING_PAUSE_CAPTURE;
        return;
    default:
        return;
    }
}

void time_level_zero(struct timed *call) {
    switch (call->timing->role) {
    case TIMING_WORK:
    case TIMING_OTHER_COMMAND:
        return append(call);
    case TIMING_SUBMIT_LISTS:
    case TIMING_SUBMIT_GRAPH:
        return submit(call);
    case TIMING_LEARN:
        if (forward(call))
            batches_collect(operand(call, SUBJECT));
        return;
    case TIMING_RESET_LIST:
        return reset(call);
    case TIMING_DESTROY_LIST:
    case TIMING_DESTROY_GRAPH:
        return destroy(call);
    case TIMING_DESTROY_CONTEXT:
        context_close(operand(call, SUBJECT));
        forward(call);
        return;
    default:
        if (forward(call) || (uint32_t)call->returned == UNJOINED_FORKS) {
            state_lock();
            take_note(call);
            state_unlock();
        }
    }
}
