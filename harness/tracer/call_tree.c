#include "call_tree.h"

#include <string.h>

#include "binaries.h"
#include "image.h"
#include "map.h"
#include "memory.h"
#include "plan.h"

enum record_kind { RECORD_NODES, RECORD_BINARY, RECORD_FUNCTION };
enum { TOLERATED_FAILURES = 64, UNKNOWN_CODE = 1 };

// The two parts follow it: the nodes; a binary's path and its first bytes; or in UTF-32, a Python
// function's file and its name.
struct record {
    uint32_t kind;
    uint32_t sizes[2];
    uint32_t padding;
    uint64_t key;
};

struct node {
    uint32_t number, parent;
    struct code_place place;
};

// A forked child inherits these, and its calls may name what its parent wrote.
static struct map defined, numbers;
static atomic_uint failures;

bool call_tree_is_full(void) {
    return failures > TOLERATED_FAILURES || plan->backtrace_nodes >= plan->max_backtrace_nodes;
}

static bool append(struct record record, const void *first, const void *second) {
    struct iovec parts[] = {{&record, sizeof record},
                            {(void *)first, record.sizes[0]},
                            {(void *)second, record.sizes[1]}};
    bool written = image_append_backtraces(parts, 3);
    failures += !written;
    return written;
}

// Returns its key, or 0.
static uint64_t define(enum record_kind kind, const void *first, size_t first_size,
                       const void *second, size_t second_size) {
    uint64_t key = map_mix(digest(first, first_size), digest(second, second_size)) | 2;
    if (!map_get(&defined, key) &&
        !append((struct record){kind, {first_size, second_size}, .key = key}, first, second))
        return 0;
    map_put(&defined, key, true);
    return key;
}

bool place_of_native(uintptr_t pc, struct code_place *place) {
    struct binary *binary = binary_at(pc - 1);
    if (!binary || binary->is_tracer) {
        *place = (struct code_place){binary ? 0 : UNKNOWN_CODE, 0};
        return true;
    }
    const struct layout *layout = &binary->layout;
    const char *path = binary_path(binary);
    if (!binary->key)
        binary->key =
            define(RECORD_BINARY, path, strlen(path), (void *)layout->start, layout->header_size);
    *place = (struct code_place){binary->key, pc - 1 - binary->map->l_addr};
    return place->code;
}

static size_t widen(struct python_text text, uint32_t *wide) {
    for (uint32_t i = 0; i < text.length; i++) {
        wide[i] = 0;
        memcpy(&wide[i], (const char *)text.characters + i * text.width, text.width);
    }
    return text.length * sizeof *wide;
}

bool place_of_python(const struct python_frame *frame, struct code_place *place) {
    uint32_t file[LONGEST_TEXT], name[LONGEST_TEXT];
    place->offset = python_line(frame);
    return (place->code = define(RECORD_FUNCTION, file, widen(python_file(frame), file), name,
                                 widen(python_function(frame), name)));
}

static uint64_t key_of(const struct node *node) {
    return map_mix(map_mix(map_mix(1, node->parent), node->place.code), node->place.offset);
}

uint32_t call_tree_add(const struct code_place *places, size_t count) {
    struct node added[MOST_PLACES];
    size_t new = 0;
    uint32_t parent = 0;
    while (count--) {
        struct node node = {0, parent, places[count]};
        if (!(node.number = map_get(&numbers, key_of(&node)))) {
            node.number = ++plan->backtrace_nodes;
            added[new++] = node;
        }
        parent = node.number;
    }
    if (new && !append((struct record){.sizes = {new * sizeof *added}}, added, NULL))
        return 0;
    for (size_t i = 0; i < new; i++)
        map_put(&numbers, key_of(&added[i]), added[i].number);
    return parent;
}
