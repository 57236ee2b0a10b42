#include "capture.h"

#include <string.h>

#include "answers.h"
#include "code.h"
#include "memory.h"
#include "signatures.h"

// Bounds for memory that loops back on itself.
enum { MAX_NESTING = 8, MAX_LINKS = 4096 };

static const uint64_t DIGESTED = 1ull << 63;

struct link {
    uint32_t stype;
    uintptr_t next;
};

struct capture {
    struct writer *writer;
    const struct table *table;
    unsigned nesting;
};

static void run(struct capture *capture, uint32_t steps, const void *record);

// Returns the copy, which is what nested steps read: the original may be changing.
static inline __attribute__((always_inline)) const void *
snapshot(struct writer *writer, uintptr_t address, uint64_t size) {
    if (size > MAX_EVENT_WORDS * 8 || !readable(address, size))
        return NULL;
    uint64_t count = (size + 7) / 8, *words = writer_take(writer, 2 + count);
    if (!words)
        return NULL;
    words[0] = address;
    words[1] = size;
    if (size == 8) {
        words[2] = load_integer((const void *)address, 8);
    } else if (size) {
        words[1 + count] = 0;
        memcpy(words + 2, (const void *)address, size);
    }
    return words + 2;
}

static void snapshot_digest(struct writer *writer, uintptr_t address, uint64_t size, bool keep) {
    uint64_t *words = readable(address, size) ? writer_take(writer, 4) : NULL;
    if (words) {
        words[0] = address;
        words[1] = DIGESTED | 16;
        words[2] = size;
        words[3] = digest((const void *)address, size);
        if (keep)
            code_keep((const void *)address, size, words[3]);
    }
}

// One snapshot with each value's type and bytes, or none. The driver reads a null pointer as zeros.
static void snapshot_values(struct writer *writer, uintptr_t address,
                            const struct signature *signature) {
    if (!signature || !readable(address, signature->count * 8))
        return;
    uint64_t count = signature->count;
    for (uint64_t i = 0; i < signature->count; i++)
        count += (signature->types[i].size + 7) / 8;
    uint64_t *words = writer_take(writer, 2 + count), *at = words;
    if (!words)
        return;
    *at++ = address;
    *at++ = count * 8;
    for (uint64_t i = 0; i < signature->count; i++) {
        uintptr_t value = load_integer((const void *)(address + 8 * i), 8);
        uint32_t size = signature->types[i].size;
        if (value && !readable(value, size)) {
            writer->at = words;
            return;
        }
        *at++ = load_integer(&signature->types[i], 8);
        at[(size - 1) / 8] = 0;
        if (!value)
            memset(at, 0, size);
        else if (size <= 8)
            *at = load_integer((const void *)value, size);
        else
            memcpy(at, (const void *)value, size);
        at += (size + 7) / 8;
    }
}

void capture_string(struct writer *writer, uintptr_t address, size_t limit) {
    ptrdiff_t length = readable_length(address, limit);
    if (length >= 0)
        snapshot(writer, address, length);
}

static inline bool read_field(struct field field, const char *record, uint64_t *value) {
    const void *address = record + field.offset;
    if (field.indirect) {
        address = (const void *)load_integer(address, 8);
        if (!address || !readable((uintptr_t)address, field.width))
            return false;
    }
    *value = load_integer(address, field.width);
    return true;
}

static void follow_chain(struct capture *capture, const struct step *chain, uintptr_t address) {
    for (int links = 0; address && links < MAX_LINKS; links++) {
        if (!readable(address, sizeof(struct link)))
            return;
        const struct chained *known =
            table_chained(capture->table, chain, load_integer((const void *)address, 4));
        // Every struct of a chain starts alike, so one that the model lacks does not end it.
        const struct link *copy =
            snapshot(capture->writer, address, known ? known->size : sizeof *copy);
        if (!copy)
            return;
        if (known && known->steps)
            run(capture, known->steps, copy);
        address = copy->next;
    }
}

static void follow_list(struct writer *writer, uintptr_t address, uint32_t width) {
    for (uintptr_t key = address, pairs = 0; pairs < MAX_LINKS && readable(key, width); pairs++) {
        if (!load_integer((const void *)key, width)) {
            snapshot(writer, address, key + width - address);
            return;
        }
        key += 2 * width;
    }
}

// OpenCL ends a source text at its NUL where the size is 0 or there are no sizes.
static void follow_binaries(struct writer *writer, uintptr_t address, uint64_t count,
                            uintptr_t sizes, bool keep) {
    const uint64_t *binaries = snapshot(writer, address, count * 8);
    if (!binaries || (sizes && !readable(sizes, count * 8)))
        return;
    for (uint64_t i = 0; i < count; i++) {
        ptrdiff_t size = sizes ? load_integer((const void *)(sizes + 8 * i), 8) : 0;
        if (binaries[i] && (size || (size = readable_length(binaries[i], PTRDIFF_MAX)) >= 0))
            snapshot_digest(writer, binaries[i], size, keep);
    }
}

static inline void follow(struct capture *capture, const struct step *step, const char *record,
                          uintptr_t address) {
    uint64_t count = step->fixed_count, value;
    if (step->guard.width && read_field(step->guard, record, &value) && value != step->guard_value)
        return;
    if (step->count.width && !read_field(step->count, record, &count))
        return;
    bool limited = step->limit.width && read_field(step->limit, record, &value);
    if (limited && step->kind != STEP_DIGESTS && value < count)
        count = value;
    if (count > UINT32_MAX && step->kind != STEP_DIGEST && step->kind != STEP_STRING &&
        step->kind != STEP_VALUES)
        return;

    if (step->answers) {
        struct buffer buffer = {capture->table, step, record, address, count};
        if (step->kind == STEP_EXPECT) {
            if (step->count.indirect || !limited)
                answer_expect(&buffer);
            return;
        }
        if ((int64_t)(count = answer_length(&buffer, limited)) < 0)
            return;
    }

    switch (step->kind) {
    case STEP_COPY: {
        const char *copy = snapshot(capture->writer, address, count * step->size);
        for (uint64_t i = 0; copy && step->nested && i < count; i++)
            run(capture, step->nested, copy + i * step->size);
        break;
    }
    case STEP_STRING:
        capture_string(capture->writer, address, count);
        break;
    case STEP_DIGEST:
        snapshot_digest(capture->writer, address, count, step->size);
        break;
    case STEP_DIGESTS:
        follow_binaries(capture->writer, address, count, limited ? value : 0, step->size);
        break;
    case STEP_VALUES:
        snapshot_values(capture->writer, address, signature_of(count));
        break;
    case STEP_CHAIN:
        follow_chain(capture, step, address);
        break;
    case STEP_LIST:
        follow_list(capture->writer, address, step->size);
        break;
    case STEP_ANNOUNCE:
        if (count == 0 && readable(address, step->size))
            answer_announce(step, record, load_integer((const void *)address, step->size));
        break;
    }
}

// Zeroes what a driver leaves as it was in a struct that it fills in.
static void scrub(const struct step *step, char *copy) {
    char *array = copy + step->pointer;
    uint64_t kept = step->kind == STEP_TRIM
                        ? strnlen(array, step->fixed_count)
                        : load_integer(copy + step->count.offset, step->count.width);
    if (kept < step->fixed_count)
        memset(array + kept * step->size, 0, (step->fixed_count - kept) * step->size);
}

static void run(struct capture *capture, uint32_t steps, const void *record) {
    if (capture->nesting == MAX_NESTING)
        return;
    capture->nesting++;
    for (const struct step *step = table_at(capture->table, steps); step->kind; step++) {
        if (step->kind >= STEP_CLEAR) {
            scrub(step, (char *)record);
            continue;
        }
        uintptr_t address = load_integer((const char *)record + step->pointer, 8);
        if (address)
            follow(capture, step, record, address);
    }
    capture->nesting--;
}

static inline bool is_plain(const struct step *step) {
    return step->kind == STEP_COPY && !(step->nested | step->answers | step->guard.width |
                                        step->limit.width | step->count.indirect);
}

// The pointers of most calls are null, or to an array of handles. Those need no interpreter.
inline __attribute__((always_inline)) void capture(struct writer *writer, const struct table *table,
                                                   uint32_t steps, const uint64_t *arguments) {
    const char *record = (const char *)arguments;
    for (const struct step *step = table_at(table, steps); steps && step->kind; step++) {
        uintptr_t address = load_integer(record + step->pointer, 8);
        if (!address)
            continue;
        if (!is_plain(step)) {
            run(&(struct capture){writer, table, 0}, (const char *)step - (const char *)table,
                arguments);
            return;
        }
        uint64_t count = step->count.width
                             ? load_integer(record + step->count.offset, step->count.width)
                             : step->fixed_count;
        if (count <= UINT32_MAX)
            snapshot(writer, address, count * step->size);
    }
}
