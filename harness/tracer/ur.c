#include "ur.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aside.h"
#include "image.h"
#include "library.h"
#include "memory.h"

enum { KNOWN_NAMES = 4096 };

// By the address of the name, which also tells two copies of UR in one process apart.
static struct known_name {
    _Atomic(const char *) name;
    struct target target;
} known_names[KNOWN_NAMES];

struct file {
    const char *bytes; // null if it could not be read
    size_t size;
};

static struct file file_map(const char *path) {
    struct stat status;
    void *bytes = MAP_FAILED;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0)
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (fd >= 0)
        close(fd);
    return bytes == MAP_FAILED ? (struct file){0} : (struct file){bytes, status.st_size};
}

static void file_unmap(struct file file) {
    if (file.bytes)
        munmap((void *)file.bytes, file.size);
}

// Returns the header's digest, or 0 if there is none. recorder/own_build.py looks in the same
// places.
static uint64_t find_header_beside(const char *library, char path[PATH_MAX]) {
    static const char *const FOLDERS[] = {"unified-runtime", ".", "sycl"};
    int folder_length = basename(library) - library;
    for (size_t i = 0; i < sizeof FOLDERS / sizeof *FOLDERS; i++) {
        char spelled[PATH_MAX];
        snprintf(spelled, sizeof spelled, "%.*s../include/%s/ur_api.h", folder_length, library,
                 FOLDERS[i]);
        struct file header = realpath(spelled, path) ? file_map(path) : (struct file){0};
        uint64_t found = digest(header.bytes, header.size);
        file_unmap(header);
        if (header.bytes)
            return found;
    }
    return 0;
}

static bool built_with(const char *library, const char *release) {
    char compiler[64];
    snprintf(compiler, sizeof compiler, "Compiler %s.", release);
    // The linker puts its comments behind all code and data.
    const size_t tail = 8 << 20;
    struct file file = file_map(library);
    size_t skip = file.size > tail ? file.size - tail : 0, length = strlen(compiler);
    bool found = file.bytes && (memmem(file.bytes + skip, file.size - skip, compiler, length) ||
                                memmem(file.bytes, file.size, compiler, length));
    file_unmap(file);
    return found;
}

static const struct table *table_with(uint64_t header_digest) {
    const struct table *table = plan_next_table(API_UR, NULL);
    while (table && table->header_digest != header_digest)
        table = plan_next_table(API_UR, table);
    return table;
}

static bool built_as_a_release(const char *library) {
    for (const struct table *table = NULL; (table = plan_next_table(API_UR, table));)
        if (*table->release && built_with(library, table->release))
            return true;
    return false;
}

// Every release calls itself 0.12 although signatures change. A library counts as a release only
// if the header beside it is that release's and Intel's compiler of that release built it.
// Any other is read by the header that the user named, or else by the one beside it.
static const struct table *identify(const char *file) {
    char library[PATH_MAX], header[PATH_MAX];
    if (!realpath(file, library)) // it has been deleted
        snprintf(library, sizeof library, "%s", file);
    uint64_t header_digest = find_header_beside(library, header);
    const struct table *beside = header_digest ? table_with(header_digest) : NULL;
    bool of_a_release = beside && *beside->release;
    if (of_a_release && built_with(library, beside->release)) {
        note("ur-release %s %s", beside->release, library);
        return beside;
    }
    const struct table *named = table_with(0);
    if (named) {
        note("ur-by-named-header");
        return named;
    }
    // One release's library beside another's header is a mix of two installations.
    if (beside && !(of_a_release && built_as_a_release(library))) {
        note("ur-by-header-beside %s\n%s", library, header);
        return beside;
    }
    note("unknown-ur %s", library);
    return NULL;
}

static const struct table *table_of(const char *name) {
    static _Thread_local struct {
        const struct link_map *map;
        const struct table *table;
    } last;
    const struct link_map *map = library_holding(name);
    if (map != last.map || !map) {
        last.table = identify(map ? library_file(map) : "");
        last.map = map;
    }
    return last.table;
}

struct lookup {
    const char *name;
    size_t first; // where its place in `known_names` is sought
    const struct target *found;
};

static void learn(void *subject) {
    struct lookup *lookup = subject;
    struct target target = target_named(API_UR, table_of(lookup->name), lookup->name);
    note("ur-reported");
    image_lock();
    for (size_t i = 0; i < KNOWN_NAMES / 2 && !lookup->found; i++) {
        struct known_name *known = &known_names[(lookup->first + i) % KNOWN_NAMES];
        if (!known->name) {
            known->target = target;
            known->name = lookup->name;
        }
        lookup->found = known->name == lookup->name ? &known->target : NULL;
    }
    image_unlock();
    if (!lookup->found) {
        image_open();
        image_lose(LOSS_TABLE_FULL);
    }
}

const struct target *ur_target(const char *name) {
    size_t first = ((uintptr_t)name * 0x9e3779b97f4a7c15ull) >> 32;
    for (size_t i = 0; i < KNOWN_NAMES / 2; i++) {
        struct known_name *known = &known_names[(first + i) % KNOWN_NAMES];
        const char *found = atomic_load_explicit(&known->name, memory_order_acquire);
        if (found == name)
            return &known->target;
        if (!found)
            break;
    }
    struct lookup lookup = {name, first, NULL};
    aside(learn, &lookup);
    return lookup.found;
}
