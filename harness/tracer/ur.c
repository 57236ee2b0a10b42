#include "ur.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

static uint64_t digest_of_header_beside(const char *library) {
    static const char *const FOLDERS[] = {"unified-runtime", ".", "sycl"};
    int folder_length = strrchr(library, '/') - library;
    for (size_t i = 0; i < sizeof FOLDERS / sizeof *FOLDERS; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/../include/%s/ur_api.h", folder_length, library,
                 FOLDERS[i]);
        struct file header = file_map(path);
        uint64_t found = digest(header.bytes, header.size);
        file_unmap(header);
        if (header.bytes)
            return found;
    }
    return 0;
}

static bool built_with(const char *library, const char *compiler) {
    // The linker puts its comments behind all code and data.
    const size_t tail = 8 << 20;
    struct file file = file_map(library);
    size_t skip = file.size > tail ? file.size - tail : 0, length = strlen(compiler);
    bool found = file.bytes && (memmem(file.bytes + skip, file.size - skip, compiler, length) ||
                                memmem(file.bytes, file.size, compiler, length));
    file_unmap(file);
    return found;
}

// Every release calls itself 0.12 although signatures change. A library counts as a release only
// if the header beside it is that release's and Intel's compiler of that release built it.
static const struct table *identify(const char *library) {
    const struct table *table = plan_next_table(API_UR, NULL);
    if (table && !table->header_digest)
        return table;
    char real[PATH_MAX];
    uint64_t header = realpath(library, real) ? digest_of_header_beside(real) : 0;
    for (; table; table = plan_next_table(API_UR, table))
        if (table->header_digest == header && built_with(library, table->compiler))
            return table;
    note("unknown-ur %s", library);
    return NULL;
}

static const struct table *table_of(const char *name) {
    static _Thread_local struct {
        const void *base;
        const struct table *table;
    } last;
    struct holder holder = library_holding(name);
    if (holder.base != last.base || !holder.base) {
        last.table = identify(holder.path);
        last.base = holder.base;
    }
    return last.table;
}

__attribute__((cold, noinline)) static const struct target *learn(const char *name, size_t first) {
    struct target target = target_named(API_UR, table_of(name), name);
    note("ur-reported");
    struct known_name *found = NULL;
    image_lock();
    for (size_t i = 0; i < KNOWN_NAMES / 2 && !found; i++) {
        struct known_name *known = &known_names[(first + i) % KNOWN_NAMES];
        if (!known->name) {
            known->target = target;
            known->name = name;
        }
        found = known->name == name ? known : NULL;
    }
    image_unlock();
    if (found)
        return &found->target;
    image_open();
    image_lose(LOSS_TABLE_FULL);
    return NULL;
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
    return learn(name, first);
}
