// The capture plan: what to record of each function. recorder/plans.py compiles it from the API
// model, and every process of the workload maps the same file.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_ARGUMENT_WORDS = 48, MAX_INJECTIONS = 16 };

enum api { API_UR, API_ZE, API_CL };

// An integer in an argument list or a struct, or behind a pointer there. Absent if `width` is 0.
struct field {
    uint16_t offset;
    uint8_t width;
    bool indirect;
};

enum step_kind {
    STEP_END,
    STEP_COPY,     // `count` elements of `size` bytes, then the `nested` steps on each
    STEP_STRING,   // up to the NUL, within `count` bytes
    STEP_DIGEST,   // `count` bytes, as a digest; and as code, unless `size` is 0
    STEP_DIGESTS,  // `count` pointers to such binaries, whose sizes are at `limit`
    STEP_VALUES,   // pointers to values, by the signature that `count` is the key of
    STEP_CHAIN,    // a pNext chain; `nested` has `size` struct chained, sorted by stype
    STEP_LIST,     // pairs of `size`-byte elements up to a zero key
    STEP_EXPECT,   // an output with `answers`, before the call
    STEP_ANNOUNCE, // the `size`-byte output that tells the size of an answer, if `count` is 0
    // These two change a snapshot, in which `pointer` is the offset of an array.
    STEP_CLEAR, // of `fixed_count` elements of `size` bytes, all but the first `count`
    STEP_TRIM,  // of `fixed_count` bytes, those behind the NUL
};

// Follows one pointer.
struct step {
    uint32_t kind;
    uint32_t pointer; // its offset
    struct field count;
    struct field limit; // lowers `count`, unless it is behind a null pointer
    struct field guard; // a union's tag: the step applies only where it equals `guard_value`
    uint32_t guard_value;
    uint32_t fixed_count; // where there is no `count`
    uint32_t size;
    uint32_t nested;
    uint32_t answers; // for an output that the call may fill only in part
};

enum shape_kind {
    SHAPE_FIXED, // `size` bytes
    SHAPE_TEXT,
    SHAPE_ARRAY, // any number of elements of `size` bytes
};

struct shape {
    uint32_t query;
    uint16_t kind;
    uint16_t size;
};

// What each value of the argument `query` is answered with, sorted by that value.
struct answers {
    struct field query;
    uint32_t count;
    struct shape shapes[];
};

// Where one argument word comes from: a word of the caller's frame (see calls.h), or for UR,
// the bytes at `offset` of the argument that entry `index` of the parameter block points to.
struct source {
    uint8_t index;
    uint8_t offset;
    uint8_t width;
    uint8_t padding;
};

enum { NO_WORD = 0xff, RETURNED_WORD = 0xfe };

enum polling { POLLS_NOT, POLLS, POLLS_WITH_TIMEOUT };

// Those of Level Zero, which signatures.h watches.
enum creation { CREATES_OTHER, CREATES_MODULE, CREATES_KERNEL };

// The 32-bit members are offsets from the start of the function's table; 0 means none.
struct function {
    uint32_t name;
    uint32_t sources;
    uint32_t inputs;
    uint32_t outputs;
    uint32_t timing;
    uint8_t skipped;
    uint8_t word_count;
    uint8_t stack_words;
    uint8_t returns_value; // rather than a status
    uint8_t status_word;   // the argument that points to the status
    uint8_t name_word;     // for a function that serves others by name: the name,
    uint8_t entry_word;    // and where the answer goes
    uint8_t expects;       // whether `inputs` has a STEP_EXPECT
    uint8_t polling;
    uint8_t
        answer_word;  // for a poll that is a general query: the argument that points to the answer,
    uint8_t complete; // and its first byte if the work is complete
    uint8_t creation;
    uint8_t only_asks; // a poll or a plain query, which gets no backtrace
};

struct chained {
    uint32_t stype;
    uint32_t size;
    uint32_t steps;
};

// One release of one API. Its functions follow it, sorted by name.
struct table {
    uint32_t size;
    uint32_t api;
    uint32_t first_code;
    uint32_t function_count;
    uint64_t header_digest; // UR only. 0: the user named the header, for any unknown build
    char release[32];       // UR only. Empty for someone's own build
    struct function functions[];
};

// In each process, the calls of a function from number `first` to `last` fail with `result`.
struct injection {
    uint32_t code;
    uint32_t result;
    uint64_t first, last;
};

// The tables follow it. The atomic members are how the processes report to the recorder.
struct plan {
    uint32_t table_count;
    uint32_t use_tsc;
    uint64_t max_bytes;
    _Atomic uint64_t used_bytes;
    _Atomic int64_t released_bytes; // what the recorder has saved by packing chunks
    _Atomic uint32_t attached;
    _Atomic uint32_t images;
    _Atomic uint32_t lost_images;
    uint32_t device_times;
    uint64_t max_code_bytes;
    _Atomic uint64_t code_bytes;
    uint32_t max_backtrace_nodes; // 0 if none are taken
    _Atomic uint32_t backtrace_nodes;
    uint64_t injection_count;
    struct injection injections[MAX_INJECTIONS];
};

extern struct plan *plan;

bool plan_open(const char *folder);
// The table of `api` that comes after `previous`, which may be null.
const struct table *plan_next_table(enum api api, const struct table *previous);
const struct function *table_function(const struct table *table, const char *name);
// For bsearch in entries that begin with a 32-bit key.
int compare_keys(const void *key, const void *entry);
const struct chained *table_chained(const struct table *table, const struct step *chain,
                                    uint32_t stype);

static inline const void *table_at(const struct table *table, uint32_t offset) {
    return (const char *)table + offset;
}
