#include "binaries.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "image.h"
#include "memory.h"
#include "python.h"

enum { MOST_BINARIES = 4096 };

extern const ElfW(Ehdr) __ehdr_start;

static struct binary binaries[MOST_BINARIES];
static size_t used;
static bool exiting;

// The workload may change its directory, or remove the file, before it makes a call.
static char *absolute_path(const struct link_map *map) {
    char *path = mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (path == MAP_FAILED)
        return NULL;
    if (realpath(library_file(map), path))
        return path;
    munmap(path, PATH_MAX);
    return NULL;
}

static bool vacate(struct binary *binary) {
    bool examined = binary->examined;
    if (binary->is_python)
        python_detach();
    if (binary->path)
        munmap(binary->path, PATH_MAX);
    *binary = (struct binary){0};
    return examined;
}

// The dynamic linker does not announce the audit library to itself.
static void add_tracer(void) {
    static struct link_map own = {.l_name = "tracer"};
    own.l_addr = (uintptr_t)&__ehdr_start;
    binaries[used++] = (struct binary){&own, library_layout(&own), .is_tracer = true};
}

bool binaries_add(const struct link_map *map) {
    struct binary added = {.map = map, .layout = library_layout(map)}, *vacant = NULL;
    bool changed = false;
    image_lock();
    if (!used)
        add_tracer();
    for (struct binary *it = binaries; it < binaries + used; it++) {
        if (it->layout.start < added.layout.end && added.layout.start < it->layout.end)
            changed |= vacate(it);
        vacant = it->map ? vacant : it;
    }
    if (vacant || used < MOST_BINARIES) {
        added.path = *map->l_name == '/' ? NULL : absolute_path(map);
        *(vacant ?: &binaries[used++]) = added;
    }
    image_unlock();
    return changed;
}

bool binaries_remove(const struct link_map *map) {
    // At exit all are closed, the program first. They stay mapped, and still call each other.
    if ((exiting |= is_program(map)))
        return false;
    bool changed = false;
    image_lock();
    for (struct binary *it = binaries; it < binaries + used; it++)
        if (it->map == map)
            changed |= vacate(it);
    image_unlock();
    return changed;
}

struct binary *binary_at(uintptr_t address) {
    struct binary *found = NULL;
    image_lock();
    for (struct binary *it = binaries; it < binaries + used && !found; it++)
        if (it->layout.start <= address && address < it->layout.end)
            found = it;
    // A library that was opened and closed during exit is gone without a word.
    if (found && exiting && !mapped_now(found->layout.start, 1))
        found = NULL;
    if (found && !found->examined) {
        struct library library = library_read(found->map);
        found->is_python = python_attach(&library);
        found->examined = true;
    }
    image_unlock();
    return found;
}
