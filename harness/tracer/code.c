#include "code.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "aside.h"
#include "folder.h"
#include "image.h"
#include "plan.h"

enum { LARGEST_MODULE = 256 << 20 };

struct module {
    const char *bytes;
    uint64_t size, digest;
};

static bool reserve(uint64_t size) {
    if (atomic_fetch_add(&plan->code_bytes, size) + size <= plan->max_code_bytes &&
        spool_has_room(plan->used_bytes - plan->released_bytes, size)) {
        plan->used_bytes += size;
        return true;
    }
    plan->code_bytes -= size;
    return false;
}

// Several processes may be at it together, and any may be killed. All write the same bytes, each
// from where the file ends, so a file of the full size is whole.
static void write_module(void *subject) {
    const struct module *module = subject;
    char name[64], path[PATH_MAX];
    snprintf(name, sizeof name, "%" PRIu64 "-%016" PRIx64 ".code", module->size, module->digest);
    if (!spool_path(path, name) || !file_may_reach(module->size))
        return;
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && reserve(module->size))
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    for (uint64_t at = lseek(fd, 0, SEEK_END); at < module->size;) {
        ssize_t written = pwrite(fd, module->bytes + at, module->size - at, at);
        if (written <= 0) {
            unlink(path); // the calls need the room more
            break;
        }
        at += written;
    }
    close(fd);
}

void code_keep(const void *bytes, uint64_t size, uint64_t digest) {
    if (size && size <= LARGEST_MODULE && size <= plan->max_code_bytes)
        aside(write_module, &(struct module){bytes, size, digest});
}
