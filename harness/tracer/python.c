#include "python.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "map.h"
#include "memory.h"

// Offsets in CPython's structs, as its headers give them for a build with the GIL.
struct version {
    uint8_t minor;
    struct {
        uint8_t frame, cframe; // from 3.11 to 3.12, `frame` is in the `cframe`
    } thread;
    uint8_t previous_cframe;
    struct {
        uint8_t previous, code, instruction, kind; // `kind` is `is_entry` in 3.11, then `owner`
    } frame;
    struct {
        uint8_t file, name, line_table, first_line, bytecode;
    } code;
    uint8_t ascii_size, compact_size; // of a string's header
};

static const struct version VERSIONS[] = {
    {10, {24, 48}, 8, {24, 32, 96, 0}, {104, 112, 120, 40, 0}, 48, 72},
    {11, {8, 56}, 16, {48, 32, 56, 68}, {112, 128, 136, 72, 184}, 48, 72},
    {12, {0, 56}, 0, {8, 0, 56, 70}, {112, 128, 136, 68, 192}, 40, 56},
    {13, {72, 0}, 0, {8, 0, 56, 70}, {112, 128, 136, 68, 200}, 40, 56},
    {14, {72, 0}, 0, {8, 0, 56, 74}, {112, 128, 136, 68, 208}, 40, 56},
    {15, {72, 0}, 0, {8, 0, 56, 74}, {112, 128, 136, 68, 208}, 40, 56},
};
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, TYPE_NAME = 24, BYTES_DATA = 32, STRING_STATE = 32 };
enum { OWNED_BY_C_STACK = 3, POINTER_TAGS = 3, FRAME_SIZE = 104, CODE_SIZE = 232 };
// Without the GIL an object's header is longer. From 3.14 each thread has a copy of the bytecode.
enum { LONGER_HEADER = 16, FRAME_COPY_INDEX = 72, CODE_COPIES = 208 };

enum { DIGESTED_BYTES = 32, MOST_FRAMES = 1 << 12 };

static struct {
    const char *(*this_thread)(void);
    int (*is_finalizing)(void);
    const struct version *version; // null if it is not known
    unsigned header;
    bool has_copies;
    // Until one whole stack has been found to be as the version says, the kernel confirms each
    // read.
    atomic_bool proven;
    _Atomic(const char *) code_type;
} python;

bool python_attach(const struct library *library) {
    void *this_thread = library_export(library, "PyGILState_GetThisThreadState");
    if (!this_thread || python.this_thread)
        return false;
    const unsigned long *number = library_export(library, "Py_Version"); // new in 3.11
    unsigned minor = number ? *number >> 16 & 0xff : library_export(library, "Py_NewRef") ? 10 : 0;
    python.this_thread = this_thread;
    python.is_finalizing =
        library_export(library, "Py_IsFinalizing") ?: library_export(library, "_Py_IsFinalizing");
    python.header = library_export(library, "_Py_DecRefShared") ? LONGER_HEADER : 0;
    python.has_copies = python.header && minor >= 14;
    for (size_t i = 0; i < sizeof VERSIONS / sizeof *VERSIONS && python.is_finalizing; i++)
        if (VERSIONS[i].minor == minor)
            python.version = &VERSIONS[i];
    return true;
}

void python_detach(void) { memset(&python, 0, sizeof python); }

static bool may_read(const void *address, size_t size) {
    return address && (atomic_load_explicit(&python.proven, memory_order_relaxed) ||
                       mapped_now((uintptr_t)address, size));
}

static const char *pointer_at(const char *base, size_t offset) {
    return may_read(base, offset + 8) ? *(const char *const *)(base + offset) : NULL;
}

static const char *member(const char *object, size_t offset) {
    return pointer_at(object, python.header + offset);
}

// An interpreter that ends frees the states of its other threads, even while they run.
static bool is_abandoned(void) {
    atomic_thread_fence(memory_order_acquire);
    return python.is_finalizing() && syscall(SYS_gettid) != getpid();
}

struct python_cursor python_frames(void) {
    const struct version *version = python.version;
    if (!version || is_abandoned())
        return (struct python_cursor){.cut_short = true};
    const char *thread = python.this_thread();
    const char *cframe = version->thread.cframe ? pointer_at(thread, version->thread.cframe) : NULL;
    if (is_abandoned())
        return (struct python_cursor){.cut_short = true};
    const char *holder = version->minor == 11 || version->minor == 12 ? cframe : thread;
    return (struct python_cursor){.frame = pointer_at(holder, version->thread.frame),
                                  .cframe = cframe};
}

static bool is_code_object(const char *object) {
    const char *type = member(object, OBJECT_TYPE);
    if (type && type == python.code_type)
        return may_read(object, CODE_SIZE);
    const char *name = member(type, TYPE_NAME);
    if (!may_read(name, sizeof "code") || strncmp(name, "code", sizeof "code") != 0)
        return false;
    python.code_type = type;
    return may_read(object, CODE_SIZE);
}

static bool is_shim(const char *frame) {
    unsigned owner = python.version->frame.kind + (python.has_copies ? 4 : 0);
    return python.version->minor >= 12 && may_read(frame, owner + 1) &&
           frame[owner] >= OWNED_BY_C_STACK;
}

static int64_t instruction_of(const char *frame, const char *code) {
    const struct version *version = python.version;
    if (version->minor == 10)
        return *(const int32_t *)(frame + version->frame.instruction);
    const char *bytecode = code + python.header + version->code.bytecode;
    if (python.has_copies)
        bytecode = pointer_at(member(code, CODE_COPIES),
                              8 + 8 * (size_t)*(const uint32_t *)(frame + FRAME_COPY_INDEX));
    return (pointer_at(frame, version->frame.instruction) - bytecode) / 2;
}

// Up to 3.11, each native call of the interpreter has a `cframe` on the stack; then a shim frame.
static uintptr_t leave_frame(struct python_cursor *cursor) {
    const struct version *version = python.version;
    const char *frame = cursor->frame, *cframe = cursor->cframe;
    cursor->frame = pointer_at(frame, version->frame.previous);
    if (version->minor >= 12)
        return !is_abandoned() && is_shim(cursor->frame) ? (uintptr_t)cursor->frame : 0;
    if (version->minor == 11 && !frame[version->frame.kind])
        return 0;
    cursor->cframe = cursor->frame ? pointer_at(cframe, version->previous_cframe) : NULL;
    return (uintptr_t)cframe;
}

static bool give_up(struct python_cursor *cursor) {
    *cursor = (struct python_cursor){.cut_short = true};
    return false;
}

bool python_next(struct python_cursor *cursor, struct python_frame *found) {
    const struct version *version = python.version;
    for (const char *frame; (frame = cursor->frame);) {
        if (is_abandoned() || !may_read(frame, FRAME_SIZE) || cursor->count++ > MOST_FRAMES)
            return give_up(cursor);
        if (is_shim(frame)) {
            cursor->frame = pointer_at(frame, version->frame.previous);
            continue;
        }
        uintptr_t tagged = (uintptr_t)pointer_at(frame, version->frame.code);
        const char *code = (const char *)(tagged & ~(uintptr_t)POINTER_TAGS);
        if (!is_code_object(code))
            return give_up(cursor);
        *found = (struct python_frame){code, instruction_of(frame, code), leave_frame(cursor)};
        if (!python.proven && !(python_file(found).width && python_function(found).width))
            return give_up(cursor);
        // From 3.13, a frame of no source lies between `__init__` and its caller.
        if (version->minor < 13 ||
            member(code, version->code.file) != member(code, version->code.name))
            return true;
    }
    if (!python.proven && python.code_type && !cursor->cut_short)
        python.proven = true;
    return false;
}

// Its width is 0 if it cannot be a string.
static struct python_text text_of(const char *string) {
    const struct version *version = python.version;
    if (!may_read(string, python.header + version->ascii_size))
        return (struct python_text){0};
    uint32_t state = *(const uint32_t *)(string + python.header + STRING_STATE);
    state >>= python.has_copies ? 8 : 2;
    unsigned width = state & 7, compact = state >> 3 & 1, ascii = state >> 4 & 1;
    uint64_t length = compact ? (uintptr_t)member(string, OBJECT_LENGTH) : 0;
    length = length < LONGEST_TEXT ? length : LONGEST_TEXT;
    string += python.header + (ascii ? version->ascii_size : version->compact_size);
    if ((width != 1 && width != 2 && width != 4) || !may_read(string, length * width))
        return (struct python_text){0};
    return (struct python_text){string, length, width};
}

struct python_text python_function(const struct python_frame *frame) {
    return text_of(member(frame->code, python.version->code.name));
}

struct python_text python_file(const struct python_frame *frame) {
    return text_of(member(frame->code, python.version->code.file));
}

static const uint8_t *line_table(const struct python_frame *frame, size_t *size) {
    const char *table = member(frame->code, python.version->code.line_table);
    *size = (uintptr_t)member(table, OBJECT_LENGTH);
    if (*size > INT32_MAX || !may_read(table, python.header + BYTES_DATA + *size))
        *size = 0;
    return (const uint8_t *)table + python.header + BYTES_DATA;
}

static int32_t first_line(const struct python_frame *frame) {
    return *(const int32_t *)(frame->code + python.header + python.version->code.first_line);
}

static uint64_t with_bytes(uint64_t hash, const uint8_t *bytes, size_t size) {
    uint64_t word;
    for (; size >= 8; size -= 8, bytes += 8) {
        __builtin_memcpy(&word, bytes, 8);
        hash = map_mix(hash, word);
    }
    for (word = 1; size--;)
        word = word << 8 | *bytes++;
    return map_mix(hash, word);
}

// Each cache line that it touches is likely to be cold, so it takes just the end of the file's name
// and the start of the line table, besides their addresses and lengths.
uint64_t python_digest(const struct python_frame *frame) {
    struct python_text file = python_file(frame);
    size_t size, name_size = file.length * file.width;
    const uint8_t *table = line_table(frame, &size), *name = file.characters;
    uint64_t hash =
        map_mix((uintptr_t)frame->code, (uintptr_t)member(frame->code, python.version->code.name));
    hash = map_mix(hash, (uint64_t)first_line(frame) << 32 ^ frame->instruction);
    hash = map_mix(map_mix(hash, (uintptr_t)table ^ size << 48), (uintptr_t)name ^ name_size << 48);
    hash = with_bytes(hash, table, size < DIGESTED_BYTES ? size : DIGESTED_BYTES);
    size_t skipped = name_size < DIGESTED_BYTES ? 0 : name_size - DIGESTED_BYTES;
    return with_bytes(hash, name + skipped, name_size - skipped);
}

// Pairs of how many bytes of code, and by how much their line differs from the one before.
static uint32_t line_in_3_10(const uint8_t *at, const uint8_t *end, int32_t line, int64_t offset) {
    for (; at + 1 < end; at += 2) {
        bool none = (int8_t)at[1] == INT8_MIN;
        line += none ? 0 : (int8_t)at[1];
        if ((offset -= at[0]) < 0)
            return none ? 0 : line;
    }
    return 0;
}

// An entry's first byte, and no other, has bit 7 set: then four bits for its form and three for
// how many instructions it covers. A long difference of lines follows in groups of six bits.
static uint32_t line_from_3_11(const uint8_t *at, const uint8_t *end, int32_t line, int64_t index) {
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };
    for (; at < end; at++) {
        if (!(*at & 0x80))
            continue;
        unsigned form = *at >> 3 & 15, covered = (*at & 7) + 1;
        if (form == NO_COLUMNS || form == LONG) {
            uint32_t number = 0;
            for (unsigned shift = 0, more = 1; more && shift < 32 && ++at < end; shift += 6) {
                number |= (uint32_t)(*at & 63) << shift;
                more = *at & 64;
            }
            line += number & 1 ? -(number >> 1) : number >> 1;
        } else if (form >= ONE_LINE && form != NO_LINE) {
            line += form - ONE_LINE;
        }
        if ((index -= covered) < 0)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line(const struct python_frame *frame) {
    size_t size;
    const uint8_t *table = line_table(frame, &size);
    if (frame->instruction < 0)
        return first_line(frame);
    if (python.version->minor == 10)
        return line_in_3_10(table, table + size, first_line(frame), 2 * frame->instruction);
    return line_from_3_11(table, table + size, first_line(frame), frame->instruction);
}
