// The program and the libraries that are loaded, by address. Unlike the dynamic linker's list,
// this one covers all namespaces and needs none of its locks. Call these through `aside`.
#pragma once

#include "library.h"

struct binary {
    const struct link_map *map; // null in a vacant place
    struct layout layout;
    char *path;   // of the program, and of a library that was opened by a relative path
    uint64_t key; // by which the spool knows it, or 0
    bool is_tracer;
    bool examined; // once it has been on a stack
    bool is_python;
};

// Both tell whether addresses that have been on a stack now mean something else.
bool binaries_add(const struct link_map *map);
bool binaries_remove(const struct link_map *map);

// Null for generated code.
struct binary *binary_at(uintptr_t address);

static inline const char *binary_path(const struct binary *binary) {
    return binary->path ?: binary->map->l_name;
}
