#include "folder.h"

#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "plan.h"

struct roster *roster;

// A copy, because workloads overwrite their environment, if only to set their title.
static char folder[PATH_MAX];

static bool join(char *path, const char *parent, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", parent, name) < PATH_MAX;
}

bool spool_path(char *path, const char *name) { return join(path, folder, name); }

static int open_in(const char *parent, const char *name, int flags) {
    char path[PATH_MAX];
    return join(path, parent, name) ? open(path, flags | O_CLOEXEC, 0644) : -1;
}

static bool read_start(const char *parent, const char *name, void *bytes, size_t size) {
    int fd = open_in(parent, name, O_RDONLY);
    if (fd < 0)
        return false;
    bool complete = read(fd, bytes, size) == (ssize_t)size;
    close(fd);
    return complete;
}

static bool create(const char *parent, const char *name, const void *bytes, size_t size) {
    int fd = open_in(parent, name, O_WRONLY | O_CREAT);
    if (fd < 0)
        return false;
    bool complete = write(fd, bytes, size) == (ssize_t)size;
    return close(fd) == 0 && complete;
}

static void *map(const char *name, int sharing, size_t *size) {
    int fd = open_in(folder, name, O_RDWR);
    if (fd < 0)
        return NULL;
    struct stat file;
    void *mapped = MAP_FAILED;
    flock(fd, LOCK_SH | LOCK_NB);
    if (fstat(fd, &file) == 0)
        mapped = mmap(NULL, *size = file.st_size, PROT_READ | PROT_WRITE, sharing, fd, 0);
    close(fd);
    return mapped == MAP_FAILED ? NULL : mapped;
}

void *folder_map(const char *name) { return map(name, MAP_SHARED, &(size_t){0}); }

static bool copy_plan(const char *to) {
    size_t size;
    struct plan *copy = map("plan", MAP_PRIVATE, &size);
    if (!copy)
        return false;
    copy->used_bytes = copy->released_bytes = copy->code_bytes = 0;
    copy->attached = copy->images = copy->lost_images = copy->backtrace_nodes = 0;
    copy->use_tsc = false; // the recorder vouches only for its own host's
    bool copied = create(to, "plan", copy, size);
    munmap(copy, size);
    return copied;
}

// Hosts share neither a clock nor the memory behind a mapped file, so each needs a spool of its
// own. All its processes may arrive at once: each drafts the folder, and the first to rename it
// wins.
static bool move_to_host(const struct roster *blank) {
    char name[160], own[PATH_MAX], draft[PATH_MAX];
    snprintf(name, sizeof name, "host-%s-%s", blank->host, blank->boot);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    if (!spool_path(own, name) || !spool_path(draft, "draft-XXXXXX"))
        return false;
    if (access(own, F_OK) != 0 && mkdtemp(draft) && copy_plan(draft) &&
        create(draft, "roster", blank, sizeof *blank))
        rename(draft, own);
    strcpy(folder, own);
    return true;
}

bool folder_attach(const char *named) {
    static struct roster here, recorders; // too large for a small stack
    struct utsname system;
    if (snprintf(folder, PATH_MAX, "%s", named) >= PATH_MAX || uname(&system) != 0 ||
        !read_start(folder, "roster", &recorders, offsetof(struct roster, departures)))
        return false;
    strcpy(here.host, system.nodename);
    read_start("/proc/sys/kernel/random", "boot_id", here.boot, 36);
    here.spares_disk = recorders.spares_disk;

    bool other_boot = *here.boot && *recorders.boot && strcmp(here.boot, recorders.boot) != 0;
    if ((other_boot || strcmp(here.host, recorders.host) != 0) && !move_to_host(&here))
        return false;
    return (roster = folder_map("roster"));
}
