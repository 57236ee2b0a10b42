// OpenCL times a command itself, in its event, if its queue has profiling. So profiling is switched
// on, and a program that did not ask for it is answered as if it were off.
#include <string.h>

#include "../image.h"
#include "../memory.h"
#include "state.h"
#include "timing.h"

enum { GET_EVENT_INFO, GET_PROFILE, RETAIN_EVENT, RELEASE_EVENT };
static const char *const FUNCTIONS[] = {"clGetEventInfo", "clGetEventProfilingInfo",
                                        "clRetainEvent", "clReleaseEvent", NULL};

enum { QUEUE_PROPERTIES = 0x1093, QUEUE_PROPERTIES_ARRAY = 0x1098 };
enum { OUT_OF_ORDER = 1, PROFILING = 2, ON_DEVICE = 4 };
enum { EVENT_QUEUE = 0x11d0, EVENT_REFERENCES = 0x11d2, EVENT_STATUS = 0x11d3 };
enum { PROFILE_QUEUED = 0x1280, PROFILE_START = 0x1282, PROFILE_END = 0x1283 };
enum { PROFILE_NOT_AVAILABLE = -7, INVALID_VALUE = -30 };
// The parameters of every query.
enum { ASKED_OF, ASKED_FOR, ANSWER_ROOM, ANSWER, ANSWER_SIZE };

enum { MAX_PROPERTIES = 32, MAX_QUEUES = 1 << 16, MAX_PENDING = 1 << 20 };
// Without a wait, a queue is looked at after so many commands.
enum { COMMANDS_PER_LOOK = 64 };
// In an out-of-order queue, complete commands are sought behind so many that are not.
enum { OVERTAKEN = 32 };
// The device's clock may gain one part in so many on the host's.
enum { DRIFT = 10000 };

struct pending {
    struct pending *next;
    uint64_t event; // with a reference of the tracer's
    uint64_t call;
    struct clock_pair entered;
};

// It outlives the queue, as its commands may, and serves the next one that has the same handle.
struct queue {
    struct queue *next;
    const struct loader *loader;
    bool out_of_order, hides_profiling, from_list;
    size_t given_size;
    uint64_t given[MAX_PROPERTIES];
    _Atomic(struct pending *) first;
    struct pending *last;
    uint64_t commands;
    struct clock_pair host; // one moment on both clocks
    uint64_t device;
};

static struct pool queue_pool = {sizeof(struct queue), .limit = MAX_QUEUES};
static struct pool pending_pool = {sizeof(struct pending), .limit = MAX_PENDING};
static struct map by_handle;
static _Atomic(struct queue *) queues;

static struct queue *queue_of(uint64_t handle) { return (void *)map_get(&by_handle, handle); }

// A command is queued after its call began, so the call that was quickest about it tells the most
// of how the clocks relate.
static void append_row(struct queue *queue, const struct pending *command, uint64_t queued,
                       uint64_t start, uint64_t end) {
    int64_t on_host = command->entered.nanoseconds - queue->host.nanoseconds;
    if (!queue->host.ticks || (int64_t)(queued - queue->device) < on_host + on_host / DRIFT) {
        queue->host = command->entered;
        queue->device = queued;
    }
    row_append(
        (struct row){command->call, 0, queue->host.ticks, start - queue->device, end - start});
}

// Returns false if it is not over yet.
static bool finish(struct queue *queue, struct pending *command) {
    const struct loader *loader = queue->loader;
    uint64_t event = command->event, queued, start, end;
    int32_t status = -1;
    if (CALL(loader, GET_EVENT_INFO, event, EVENT_STATUS, sizeof status, AT(status)) && status > 0)
        return false;
    bool timed = status == 0 &&
                 CALL(loader, GET_PROFILE, event, PROFILE_QUEUED, sizeof queued, AT(queued)) &&
                 CALL(loader, GET_PROFILE, event, PROFILE_START, sizeof start, AT(start)) &&
                 CALL(loader, GET_PROFILE, event, PROFILE_END, sizeof end, AT(end));
    CALL(loader, RELEASE_EVENT, event);
    state_lock();
    if (timed && start <= end && end)
        append_row(queue, command, queued, start, end);
    pool_give(&pending_pool, command);
    state_unlock();
    return true;
}

// The commands are taken out meanwhile, since a driver may run callbacks inside any call.
static void collect(struct queue *queue) {
    if (!queue->first || !is_loaded(queue->loader))
        return;
    state_lock();
    struct pending *first = atomic_exchange(&queue->first, NULL), *last = queue->last;
    state_unlock();

    struct pending **link = &first, *kept = NULL;
    for (int misses = 0; *link && misses <= OVERTAKEN * queue->out_of_order;) {
        struct pending *command = *link, *next = command->next;
        if (finish(queue, command)) {
            *link = next;
        } else {
            link = &(kept = command)->next;
            misses++;
        }
    }
    if (!first)
        return;
    last = *link ? last : kept;
    state_lock();
    if (!(last->next = atomic_exchange(&queue->first, first)))
        queue->last = last;
    state_unlock();
}

static void collect_all(void) {
    for (struct queue *queue = queues; queue; queue = queue->next)
        collect(queue);
}

static void enqueue(struct timed *call) {
    struct queue *queue = queue_of(operand(call, TARGET));
    state_lock();
    struct pending *command = queue && call->id ? pool_take(&pending_pool) : NULL;
    state_unlock();
    if (!command) {
        forward(call);
        return;
    }
    const uint64_t *wanted = (const void *)operand(call, SIGNAL);
    if (!wanted)
        replace_argument(call, call->timing->words[SIGNAL], AT(command->event));
    *command = (struct pending){.call = call->id, .entered = clock_pair()};
    bool succeeded = forward(call);
    if (succeeded && wanted && CALL(queue->loader, RETAIN_EVENT, *wanted))
        command->event = *wanted;

    state_lock();
    if (!succeeded || !command->event)
        pool_give(&pending_pool, command);
    else if (queue->first)
        queue->last = queue->last->next = command;
    else
        queue->first = queue->last = command;
    bool due = ++queue->commands % COMMANDS_PER_LOOK == 0;
    state_unlock();
    if (succeeded && operand(call, BLOCKING))
        collect_all();
    else if (succeeded && due)
        collect(queue);
}

// Returns its size with the final zero, or -1 if it cannot be read or leaves no room for a pair.
static ptrdiff_t read_properties(uint64_t *copy, const uint64_t *given) {
    if (!given)
        return 0;
    for (size_t at = 0; at + 3 <= MAX_PROPERTIES && readable(AT(given[at]), 8); at += 2) {
        if (!(copy[at] = given[at]))
            return (at + 1) * sizeof *copy;
        if (!readable(AT(given[at + 1]), 8))
            break;
        copy[at + 1] = given[at + 1];
    }
    return -1;
}

// Its place in the list, to which it is added if need be.
static uint64_t *flags_in(uint64_t *list) {
    while (list[0] && list[0] != QUEUE_PROPERTIES)
        list += 2;
    list[0] = QUEUE_PROPERTIES;
    return list + 1;
}

static void create_queue(struct timed *call, bool from_list) {
    uint64_t given[MAX_PROPERTIES] = {0}, changed[MAX_PROPERTIES],
             argument = operand(call, DESCRIPTOR);
    ptrdiff_t size = from_list ? read_properties(given, (const void *)argument) : 0;
    memcpy(changed, given, sizeof given);
    uint64_t *flags = from_list && size >= 0 ? flags_in(changed) : &argument, asked = *flags;
    state_lock();
    const struct loader *loader = loader_of(call->target, FUNCTIONS);
    state_unlock();
    bool timed = loader && size >= 0 && !(asked & ON_DEVICE);
    *flags |= PROFILING;
    if (timed)
        replace_argument(call, call->timing->words[DESCRIPTOR], from_list ? AT(changed) : *flags);
    if (!forward(call))
        return;

    state_lock();
    struct queue *queue = timed ? queue_of(call->returned) : NULL;
    if (timed && (!queue || queue->loader != loader) && (queue = pool_take(&queue_pool))) {
        *queue = (struct queue){queues, .loader = loader};
        queues = queue;
    }
    if (queue) {
        queue->out_of_order = asked & OUT_OF_ORDER;
        queue->hides_profiling = !(asked & PROFILING);
        queue->from_list = from_list;
        queue->given_size = size;
        queue->host.ticks = 0;
        memcpy(queue->given, given, sizeof given);
    }
    bind_handle(&by_handle, call->returned, (uintptr_t)queue);
    state_unlock();
}

static void answer_properties(struct timed *call, const struct queue *queue) {
    const uint64_t *arguments = call->arguments;
    size_t drivers_size;
    replace_argument(call, ANSWER_ROOM, 0);
    replace_argument(call, ANSWER, 0);
    replace_argument(call, ANSWER_SIZE, AT(drivers_size));
    if (!forward(call))
        return;
    if (arguments[ANSWER] && arguments[ANSWER_ROOM] < queue->given_size) {
        call->returned = INVALID_VALUE;
        return;
    }
    if (arguments[ANSWER])
        memcpy((void *)arguments[ANSWER], queue->given, queue->given_size);
    if (arguments[ANSWER_SIZE])
        *(size_t *)arguments[ANSWER_SIZE] = queue->given_size;
}

static void ask_queue(struct timed *call) {
    const struct queue *queue = queue_of(call->arguments[ASKED_OF]);
    uint64_t asked = call->arguments[ASKED_FOR], *answer = (void *)call->arguments[ANSWER];
    bool hides = queue && queue->hides_profiling;
    if (hides && asked == QUEUE_PROPERTIES_ARRAY && queue->from_list)
        answer_properties(call, queue);
    else if (forward(call) && hides && asked == QUEUE_PROPERTIES && answer)
        *answer &= ~(uint64_t)PROFILING;
}

static bool is_held(uint64_t event) {
    bool held = false;
    state_lock();
    for (const struct queue *queue = queues; queue; queue = queue->next)
        for (const struct pending *it = queue->first; it && !held; it = it->next)
            held = it->event == event;
    state_unlock();
    return held;
}

static void ask_event(struct timed *call) {
    uint64_t asked = call->arguments[ASKED_FOR];
    int32_t *answer = (void *)call->arguments[ANSWER];
    if (!forward(call) || !answer)
        return;
    if (asked == EVENT_REFERENCES)
        *answer -= is_held(call->arguments[ASKED_OF]);
    if (asked == EVENT_STATUS && *answer == 0)
        collect_all();
}

static void ask_profile(struct timed *call) {
    state_lock();
    const struct loader *loader = loader_of(call->target, FUNCTIONS);
    state_unlock();
    uint64_t event = call->arguments[ASKED_OF], handle = 0;
    if (loader && event)
        CALL(loader, GET_EVENT_INFO, event, EVENT_QUEUE, sizeof handle, AT(handle));
    const struct queue *queue = queue_of(handle);
    if (queue && queue->hides_profiling)
        call->returned = PROFILE_NOT_AVAILABLE;
    else if (forward(call))
        collect_all();
}

void time_opencl(struct timed *call) {
    switch (call->timing->role) {
    case TIMING_WORK:
        return enqueue(call);
    case TIMING_CREATE_QUEUE:
    case TIMING_CREATE_QUEUE_FROM_LIST:
        return create_queue(call, call->timing->role == TIMING_CREATE_QUEUE_FROM_LIST);
    case TIMING_ASK_QUEUE:
        return ask_queue(call);
    case TIMING_ASK_EVENT:
        return ask_event(call);
    case TIMING_ASK_PROFILE:
        return ask_profile(call);
    case TIMING_LEARN:
        if (forward(call))
            collect_all();
        return;
    default:
        forward(call);
    }
}
