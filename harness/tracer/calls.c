#include "calls.h"

#include "answers.h"
#include "aside.h"
#include "backtraces.h"
#include "capture.h"
#include "injection.h"
#include "library.h"
#include "memory.h"
#include "signatures.h"
#include "spool.h"
#include "timing/timing.h"
#include "valgrind.h"

// More than any function of these APIs takes; the callee ignores the rest.
enum { UNMODELLED_STACK_WORDS = 32, LONGEST_NAME = 255, REPORTING_STACK = 64 << 10 };

struct call {
    const struct target *target;
    uint32_t status;
    uint32_t backtrace;
    bool injected;
    uint64_t returned;
    uint64_t arguments[MAX_ARGUMENT_WORDS];
};

// Arguments lie on the stack, so a whole word can be read whatever their width.
static inline uint64_t load_argument(const void *address, const struct source *source) {
#define LOW(bytes) (UINT64_MAX >> (64 - 8 * bytes))
    static const uint64_t MASKS[] = {0,      LOW(1), LOW(2), LOW(3), LOW(4),
                                     LOW(5), LOW(6), LOW(7), LOW(8)};
    return load_integer(address, 8) & MASKS[source->width];
}

static inline void fill_entry(struct writer *writer, const void *subject) {
    const struct call *call = subject;
    const struct function *function = call->target->function;
    uint64_t *words = plan->max_backtrace_nodes ? writer_take(writer, 1) : NULL;
    if (words)
        *words = call->backtrace;
    words = function ? writer_take(writer, function->word_count) : NULL;
    if (words) {
        // Not memcpy, whose wide loads would wait for the stores that have just filled these.
        for (unsigned i = 0, count = function->word_count; i < count; i++)
            words[i] = ((const volatile uint64_t *)call->arguments)[i];
        capture(writer, call->target->table, function->inputs, call->arguments);
    }
}

static inline void fill_exit(struct writer *writer, const void *subject) {
    const struct call *call = subject;
    const struct function *function = call->target->function;
    if (!function)
        return;
    uint64_t *word = function->returns_value ? writer_take(writer, 1) : NULL;
    if (word)
        *word = call->returned;
    // What a failed call left in its outputs is the workload's own data.
    if (call->status == 0)
        capture(writer, call->target->table, function->outputs, call->arguments);
    else if (call->injected && (word = writer_take(writer, 1)))
        *word = INJECTED;
}

// `anchor` lies in a frame that lasts as long as the call: the thunk's, or the one of UR's tracing
// layer that holds the arguments.
__attribute__((noinline)) static uint32_t take_backtrace(struct thread *thread,
                                                         const struct function *function,
                                                         const struct frame_link *link,
                                                         const void *anchor) {
    uint32_t depth = thread->depth, number = 0;
    if (!(function && function->only_asks) && image->header && !image->header->loss) {
        bool reported = (uintptr_t)anchor - (uintptr_t)link < REPORTING_STACK;
        number =
            backtrace_take(&(struct stretch){link, reported ? (uintptr_t)anchor : 0,
                                             depth - 1 < ANCHORS ? thread->anchors[depth - 1] : 0});
    }
    if (depth < ANCHORS)
        thread->anchors[depth] = number ? (uintptr_t)anchor : 0;
    return number;
}

static inline void record_entry(struct thread *thread, const struct call *call) {
    const struct function *function = call->target->function;
    enum poll_role role = function && function->polling ? POLL_BEGINS : NO_POLL;
    spool_append(thread, EVENT_ENTRY, call->target->code, role, fill_entry, call);
    thread->depth++;
}

// To find work complete once more is news if another thread can have submitted some since.
__attribute__((noinline)) static bool has_learned(const struct call *call) {
    const struct function *function = call->target->function;
    if (!function || !function->polling || call->status)
        return false;
    if (function->polling == POLLS_WITH_TIMEOUT)
        return true;
    if (image->header->threads == 1)
        return false;
    if (function->answer_word == NO_WORD)
        return true;
    uintptr_t answer = call->arguments[function->answer_word];
    return answer && readable(answer, 1) && *(const uint8_t *)answer == function->complete;
}

static inline void record_exit(struct thread *thread, const struct call *call) {
    enum poll_role role = thread->polls.active && has_learned(call) ? POLL_LEARNED : NO_POLL;
    spool_append(thread, EVENT_EXIT, call->status, role, fill_exit, call);
    if (call->target->function && call->target->function->expects)
        answer_forget(call->target->api);
}

static inline bool skipped(const struct target *target) {
    return target->function && target->function->skipped;
}

static inline uint32_t status_of(const struct call *call) {
    const struct function *function = call->target->function;
    if (!function || !function->returns_value)
        return call->returned;
    if (function->status_word == NO_WORD)
        return 0;
    uintptr_t status = call->arguments[function->status_word];
    if (status && readable(status, 4))
        return load_integer((const void *)status, 4);
    return call->returned ? 0 : INT32_MIN; // it failed, and the caller did not ask how
}

// A pointer that a driver serves by name bypasses the loader, so it needs a thunk of its own.
static void wrap_served(void *subject) {
    struct call *call = subject;
    const struct function *function = call->target->function;
    enum api api = call->target->api;
    const char *name = (const char *)call->arguments[function->name_word];
    uint64_t *entry = function->entry_word == RETURNED_WORD
                          ? &call->returned
                          : (uint64_t *)call->arguments[function->entry_word];
    ptrdiff_t length = readable_length((uintptr_t)name, LONGEST_NAME);
    if (length <= 0 || length == LONGEST_NAME || !readable((uintptr_t)entry, 8) || !*entry)
        return;
    // Intel's NPU driver answers some names with a table of functions, whose length is not told.
    if (table_function(call->target->table, name) || is_code((void *)*entry))
        *entry = (uintptr_t)thunk_for(api, name, (void *)*entry, NULL);
    else
        note("%s-table %s", api == API_ZE ? "ze" : "cl", name);
}

static inline bool is_timed(const struct function *function) {
    return plan->device_times && function && function->timing;
}

static inline void pass_on(struct call *call, const struct frame *frame) {
    const struct target *target = call->target;
    const struct function *function = target->function;
    valgrind_unmute();
    if (is_timed(function))
        call->returned = timed_call(target, (struct frame *)frame, call->arguments);
    else
        call->returned = forward_call(frame, target->real,
                                      function ? function->stack_words : UNMODELLED_STACK_WORDS);
    valgrind_mute();
    call->status = status_of(call);
}

__attribute__((noinline)) static void hold_back(struct call *call) {
    call->returned = fail_call(call->target->function, call->arguments, call->status);
    if (is_timed(call->target->function))
        name_call(call->target);
}

__attribute__((used)) uint64_t traced_call(const struct frame *frame, uint32_t slot) {
    const struct target *target = &thunk_targets[slot];
    const struct function *function = target->function;
    struct call call;
    call.target = target;
    if (function) {
        const struct source *source = table_at(target->table, function->sources);
        for (unsigned i = 0; i < function->word_count; i++, source++)
            call.arguments[i] = load_argument((const uint64_t *)frame + source->index, source);
    }

    valgrind_mute();
    struct thread *thread = this_thread();
    uint64_t identity = thread->identity;
    uint32_t depth = thread->depth;
    enum creation creation = function ? function->creation : CREATES_OTHER;
    uint64_t module = creation == CREATES_MODULE ? signatures_read(call.arguments) : 0;
    if (!skipped(target)) {
        if (plan->max_backtrace_nodes)
            call.backtrace = take_backtrace(thread, function, &frame->link, frame);
        record_entry(thread, &call);
    }
    call.injected = plan->injection_count && (call.status = injected_result(target));
    if (call.injected)
        hold_back(&call);
    else
        pass_on(&call, frame);
    // A child that was forked inside the call returns from it too, without an entry of its own.
    if (!skipped(target) && this_thread()->identity == identity) {
        thread->depth = depth;
        record_exit(thread, &call);
    }
    if (function && function->name_word != NO_WORD && call.status == 0)
        aside(wrap_served, &call);
    if (creation && call.status == 0)
        signatures_bind(creation, call.arguments, module);
    valgrind_unmute();
    return call.returned;
}

static inline uint64_t load_parameter(const void *const *parameters, const struct source *source) {
    return load_argument((const char *)parameters[source->index] + source->offset, source);
}

static inline void read_parameters(struct call *call, const void *const *parameters) {
    const struct function *function = call->target->function;
    const struct source *source = table_at(call->target->table, function->sources);
    for (unsigned i = 0; i < function->word_count; i++, source++)
        call->arguments[i] = load_parameter(parameters, source);
}

// Reads the pointers to them, which is all that the exit needs if they are null.
static inline bool has_outputs(struct call *call, const void *const *parameters) {
    const struct table *table = call->target->table;
    const struct function *function = call->target->function;
    const struct source *sources = table_at(table, function->sources);
    const struct step *step = table_at(table, function->outputs);
    for (; function->outputs && step->kind; step++) {
        unsigned word = step->pointer / 8;
        if ((call->arguments[word] = load_parameter(parameters, &sources[word])))
            return true;
    }
    return false;
}

void reported_entry(const struct target *target, const void *const *parameters,
                    const struct frame_link *reporter) {
    if (skipped(target))
        return;
    struct call call;
    call.target = target;
    if (target->function)
        read_parameters(&call, parameters);
    struct thread *thread = this_thread();
    if (plan->max_backtrace_nodes)
        call.backtrace = take_backtrace(thread, target->function, reporter, parameters);
    record_entry(thread, &call);
}

void reported_exit(const struct target *target, const void *const *parameters, uint32_t status) {
    struct thread *thread = this_thread();
    if (skipped(target) || thread->depth == 0)
        return;
    struct call call;
    call.target = target;
    call.status = call.returned = status;
    call.injected = false;
    if (target->function && has_outputs(&call, parameters))
        read_parameters(&call, parameters);
    thread->depth--;
    record_exit(thread, &call);
}

static inline void fill_region(struct writer *writer, const void *name) {
    capture_string(writer, (uintptr_t)name, PAGE);
}

void mark_region(const char *name, int begins) {
    valgrind_mute();
    spool_append(this_thread(), begins ? EVENT_REGION_BEGIN : EVENT_REGION_END, 0, NO_POLL,
                 fill_region, name);
    valgrind_unmute();
}
