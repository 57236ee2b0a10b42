// The dynamic symbols of a library that has been mapped but not yet bound to.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct library {
    const struct link_map *map;
    const char *soname; // the file's name if it has none
    ElfW(Sym) * symbols;
    size_t symbol_count;
    const char *strings;
};

struct library library_read(const struct link_map *map);
void *library_export(const struct library *library, const char *name);

// Rewrites the symbol table, so that the dynamic linker itself hands out what `replace` returns
// for each exported function: to calls, to taken addresses and to dlsym alike.
bool library_redirect(const struct library *library,
                      void *(*replace)(const struct library *, const char *name, void *real));

// Where a library lies in memory. All is 0 if its headers are not at its start.
struct layout {
    uintptr_t start, end;
    size_t header_size; // with the notes, which hold the build id: enough to know the file again
    const uint8_t *unwind_index; // .eh_frame_hdr
    size_t unwind_index_size;
};

struct layout library_layout(const struct link_map *map);

// Null if no library holds the address.
const struct link_map *library_holding(const void *address);
// The same without a lock, and so always null with a glibc older than 2.35.
const struct link_map *library_found_at(const void *address);
bool is_code(const void *address);

static inline bool is_program(const struct link_map *map) { return !*map->l_name; }
const char *library_file(const struct link_map *map);
// Whether `text` is among its constants.
bool library_mentions(const struct link_map *map, const char *text);
