#include "image.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "folder.h"
#include "plan.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { SPARE_CHUNKS = 8 }; // as in recorder/background.py

enum file_kind { HEADER, CHUNK, OTHER_FILE };

struct image *image;

static bool use_tsc, wipes_on_fork;
static struct clock_pair attached;
static char notes[256 << 10];
static size_t notes_size;
static bool notes_overflowed;

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

uint64_t clock_ticks(void) { return use_tsc ? __rdtsc() : nanoseconds(); }

uint64_t clock_ticks_ordered(void) {
    _mm_lfence();
    return clock_ticks();
}

struct clock_pair clock_pair(void) {
    // The tightest of a few tries, since a preemption between the two readings would skew it.
    struct clock_pair best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = clock_ticks(), now = nanoseconds(), width = clock_ticks() - before;
        if (width < tightest) {
            tightest = width;
            best = (struct clock_pair){use_tsc ? before + width / 2 : now, now};
        }
    }
    return best;
}

bool image_attach(void) {
    image = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED) {
        plan->lost_images++;
        return false;
    }
    wipes_on_fork = madvise(image, PAGE, MADV_WIPEONFORK) == 0;
    image->pid = getpid();
    use_tsc = plan->use_tsc;
    attached = clock_pair();
    return true;
}

void image_notice_fork(void) {
    if (!wipes_on_fork && image->pid != getpid()) {
        memset(image, 0, sizeof *image);
        image->pid = getpid();
    }
}

void image_lock(void) {
    image_notice_fork();
    while (atomic_flag_test_and_set(&image->lock))
        sched_yield();
    if (!image->has_locked)
        image->inherited_notes = notes_size;
    image->has_locked = true;
}

void image_unlock(void) { atomic_flag_clear(&image->lock); }

void image_lose(int reason) {
    int32_t none = 0;
    if (image->header && atomic_compare_exchange_strong(&image->header->loss, &none, reason))
        image->header->loss_ticks = clock_ticks();
}

bool file_may_reach(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

static bool own_path(char path[PATH_MAX], const char *suffix) {
    char name[40];
    snprintf(name, sizeof name, "%u.%s", image->number, suffix);
    return spool_path(path, name);
}

// Files are opened for each use: workloads close descriptors that they do not know.
static int open_own(const char *suffix, uint64_t final_size) {
    if (!file_may_reach(final_size)) {
        errno = EFBIG;
        return -1;
    }
    char path[PATH_MAX];
    return own_path(path, suffix) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
}

// The page cache provides what is written in pieces of that size, and what is faulted in page by
// page, which takes twice as long.
static void fill_page_cache(int fd, size_t size) {
    static char zeros[256 << 10];
    for (size_t at = 0; at + sizeof zeros <= size; at += sizeof zeros)
        if (pwrite(fd, zeros, sizeof zeros, at) < 0)
            return;
}

// A chunk that the recorder has packed is still in the page cache, and costs a third of a new one.
static bool take_spare(const char *suffix) {
    char name[40], from[PATH_MAX], to[PATH_MAX];
    if (plan->released_bytes <= 0 || !own_path(to, suffix))
        return false;
    for (unsigned i = 0; i < SPARE_CHUNKS; i++) {
        snprintf(name, sizeof name, "%u.spare", i);
        if (spool_path(from, name) && access(from, W_OK) == 0 && rename(from, to) == 0)
            return true;
    }
    return false;
}

static void *map_own(const char *suffix, size_t size, enum file_kind kind) {
    bool recycled = kind == CHUNK && size == HUGE_PAGE && take_spare(suffix);
    int fd = open_own(suffix, size);
    if (fd < 0)
        return NULL;
    if (kind == HEADER)
        flock(fd, LOCK_SH | LOCK_NB); // the mapping keeps it
    // Writing into a hole on a full disk would be a SIGBUS; this is only an error.
    int error;
    while ((error = posix_fallocate(fd, 0, size)) == EINTR)
        ;
    void *mapped = MAP_FAILED;
    if (!error) {
        if (!recycled)
            fill_page_cache(fd, size);
        mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        error = errno;
    }
    close(fd);
    if (mapped == MAP_FAILED) {
        errno = error;
        return NULL;
    }
    madvise(mapped, size, MADV_POPULATE_WRITE); // one fault for all pages; older kernels refuse
    return mapped;
}

// Not every file system has locks, or keeps one for a mapping.
static bool is_locked(const char *suffix) {
    int fd = open_own(suffix, 0);
    if (fd < 0)
        return false;
    bool locked = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}

// Whether the spool would take more of the disk than it leaves to the workload.
__attribute__((noinline)) static bool crowds_disk(uint64_t used, size_t size) {
    char path[PATH_MAX];
    struct statfs disk;
    return spool_path(path, "") && statfs(path, &disk) == 0 && disk.f_blocks &&
           used + size > disk.f_bavail * disk.f_frsize;
}

bool spool_has_room(uint64_t used, size_t size) {
    return used + size <= plan->max_bytes &&
           !(roster->spares_disk && crowds_disk(used + size, size));
}

void *image_extend(size_t size) {
    if (!image->header || image->header->loss)
        return NULL;
    int64_t released = plan->released_bytes;
    uint64_t used = atomic_fetch_add(&plan->used_bytes, size) - released;
    if (!spool_has_room(used, size)) {
        image_lose(used + size > plan->max_bytes ? LOSS_SIZE_LIMIT : LOSS_DISK_SPARED);
        return NULL;
    }
    char suffix[24];
    snprintf(suffix, sizeof suffix, "%u.chunk", image->header->chunk_numbers++);
    void *mapped = map_own(suffix, size, CHUNK);
    if (!mapped)
        image_lose(errno);
    else
        image->header->chunks++;
    return mapped;
}

bool image_append_backtraces(const struct iovec *parts, int count) {
    ssize_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    if (!image->header || !spool_has_room(plan->used_bytes - plan->released_bytes, size))
        return false;
    image_lock();
    size_t from = image->backtraces_written;
    int fd = open_own("backtraces", from + size);
    bool written = fd >= 0 && pwritev(fd, parts, count, from) == size;
    if (written) {
        image->backtraces_written += size;
        plan->used_bytes += size;
    } else if (fd >= 0 && ftruncate(fd, from) != 0) {
        image_lose(errno);
    }
    if (fd >= 0)
        close(fd);
    image_unlock();
    return written;
}

void *image_add_file(const char *suffix, size_t size) {
    if (!image->header || !spool_has_room(plan->used_bytes - plan->released_bytes, size))
        return NULL;
    plan->used_bytes += size;
    return map_own(suffix, size, OTHER_FILE);
}

static void write_notes(void) {
    if (notes_overflowed)
        image_lose(LOSS_TABLE_FULL);
    size_t from = image->notes_written;
    int fd = open_own("notes", notes_size);
    errno = fd < 0 ? errno : ENOSPC; // what a short write means
    if (fd >= 0 &&
        pwrite(fd, notes + from, notes_size - from, from) == (ssize_t)(notes_size - from))
        image->notes_written = notes_size;
    else
        image_lose(errno);
    if (fd >= 0)
        close(fd);
}

void image_open(void) {
    image_lock();
    if (!image->identity) {
        image->number = plan->images++;
        if ((image->header = map_own("spool", PAGE, HEADER))) {
            *image->header = (struct image_header){getpid(), .attached = attached,
                                                   .inherited_notes = image->inherited_notes};
            image->header->locked = is_locked("spool");
            write_notes();
        } else {
            plan->lost_images++;
        }
        image->identity = image->number + 1ull;
    }
    image_unlock();
}

void note(const char *format, ...) {
    image_lock();
    char *line = notes + notes_size;
    size_t room = sizeof notes - notes_size;
    va_list values;
    va_start(values, format);
    size_t length = vsnprintf(line, room, format, values) + 1; // the NUL ends the line
    va_end(values);
    if (length > room)
        notes_overflowed = true;
    else if (!memmem(notes, notes_size, line, length))
        notes_size += length;
    if (image->header)
        write_notes();
    image_unlock();
}
