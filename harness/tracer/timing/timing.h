// --device-times: the one part of the tracer that calls a driver. Its calls go straight to the
// loader's own functions, so none is recorded. Whatever fails here only leaves a command untimed.
#pragma once

#include "../calls.h"

// recorder/timing.py has these two as well, and says which function has which.
enum role_in_timing {
    TIMING_WORK,
    TIMING_OTHER_COMMAND,
    TIMING_SUBMIT_LISTS,
    TIMING_SUBMIT_GRAPH,
    TIMING_LEARN, // after it, the host may know of complete work
    TIMING_CREATE_LIST,
    TIMING_CREATE_IMMEDIATE_LIST,
    TIMING_CLONE_LIST,
    TIMING_RESET_LIST,
    TIMING_NUMBER_COMMAND,
    TIMING_DESTROY_LIST,
    TIMING_DESTROY_GRAPH,
    TIMING_DESTROY_CONTEXT,
    TIMING_BEGIN_CAPTURE,
    TIMING_END_CAPTURE,
    TIMING_GET_GRAPH,
    TIMING_PAUSE_CAPTURE,
    TIMING_RESUME_CAPTURE,
    TIMING_INSTANTIATE,
    TIMING_CREATE_QUEUE,
    TIMING_CREATE_QUEUE_FROM_LIST,
    TIMING_ASK_QUEUE,
    TIMING_ASK_EVENT,
    TIMING_ASK_PROFILE,
};

enum operand {
    TARGET,  // the list or queue
    SUBJECT, // what is submitted, destroyed, copied or asked about
    SUBJECT_COUNT,
    CREATED,
    SIGNAL,
    WAITS,
    WAIT_COUNT,
    BLOCKING,
    CONTEXT,
    DEVICE,
    DESCRIPTOR,
    OPERANDS,
};

// What the plan says of a function that matters here.
struct timing {
    uint8_t role;
    uint8_t words[OPERANDS]; // among the arguments, or NO_WORD
};

// A call of the workload's, whose entry has been recorded.
struct timed {
    const struct target *target;
    const struct timing *timing;
    const uint64_t *arguments;
    struct frame *frame;
    uint64_t id; // names work or a submission in the spool; 0 if it was not recorded
    uint64_t returned;
};

// Gives the call its `id`. The recorder counts along, so even one that is never made needs it.
uint64_t name_call(const struct target *target);

// In place of `forward_call`.
uint64_t timed_call(const struct target *target, struct frame *frame, const uint64_t *arguments);

// Each makes the call, and whatever else its role asks for.
void time_level_zero(struct timed *call);
void time_opencl(struct timed *call);

// Passes the call on to the loader. Returns whether it succeeded.
bool forward(struct timed *call);

// 0 if the function has no such operand.
static inline uint64_t operand(const struct timed *call, enum operand which) {
    uint8_t word = call->timing->words[which];
    return word == NO_WORD ? 0 : call->arguments[word];
}

// Changes what the driver is given, and not what is recorded.
void replace_argument(struct timed *call, unsigned word, uint64_t value);
