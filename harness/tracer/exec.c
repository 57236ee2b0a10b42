// The replacements here run in children of vfork and in signal handlers, so they take no lock,
// allocate nothing, and call the kernel directly.
#include "exec.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "folder.h"
#include "image.h"
#include "program.h"

#define SPOOL "CALLPROOF_SPOOL="
#define CARRIED "CALLPROOF_CARRIED="
#define AUDIT "LD_AUDIT="
#define TUNABLES "GLIBC_TUNABLES="
#define HOOKS "libcallproof_hooks.so"

// A longer environment might not fit on the small stack of posix_spawn's child.
enum { MOST_VARIABLES = 2048 };

// What a program needs to be traced, in the order in which it is appended to its environment.
static char carried[sizeof CARRIED + PATH_MAX], tunables[PATH_MAX], audit[sizeof AUDIT + PATH_MAX];
static char roster_path[PATH_MAX], hooks[PATH_MAX];
static int *(*workload_errno)(void);

static const char *after(const char *entry, const char *prefix) {
    return entry && strncmp(entry, prefix, strlen(prefix)) == 0 ? entry + strlen(prefix) : NULL;
}

static char **find(char *const *environment, const char *prefix) {
    for (; environment && *environment; environment++)
        if (after(*environment, prefix))
            return (char **)environment;
    return NULL;
}

static void hide(char **entry) {
    for (; *entry; entry++)
        entry[0] = entry[1];
}

const char *exec_spool(void) {
    const char *tracer = library_holding(audit)->l_name;
    snprintf(audit, sizeof audit, AUDIT "%s", tracer);
    snprintf(hooks, sizeof hooks, "%.*s" HOOKS, (int)(basename(tracer) - tracer), tracer);
    char **entry = find(environ, TUNABLES);
    if (entry && strlen(*entry) < sizeof tunables)
        strcpy(tunables, *entry);

    const char *named = getenv("CALLPROOF_SPOOL");
    if ((entry = find(environ, CARRIED))) {
        named = named ?: after(*entry, CARRIED);
        hide(entry);
        if (after(entry[0], TUNABLES) && after(entry[1], audit))
            hide(entry);
        if (after(entry[0], audit))
            hide(entry);
    }
    snprintf(carried, sizeof carried, CARRIED "%s", named ?: "");
    return named;
}

const char *exec_locate(const char *name) { return strcmp(name, HOOKS) == 0 ? hooks : name; }

void exec_arrive(void) {
    spool_path(roster_path, "roster");
    uint32_t pid = getpid();
    atomic_compare_exchange_strong(&roster->first_pid, &(uint32_t){0}, pid);
    for (struct departure *it = roster->departures; it < roster->departures + DEPARTURES; it++)
        if (it->pid == pid && atomic_compare_exchange_strong(&it->pid, &(uint32_t){pid}, 0))
            return;
}

static struct departure *depart(const char *program, bool nested) {
    uint32_t pid = getpid();
    for (struct departure *it = roster->departures; it < roster->departures + DEPARTURES; it++) {
        if (!it->pid && atomic_compare_exchange_strong(&it->pid, &(uint32_t){0}, pid)) {
            it->nested = nested;
            strncpy(it->program, basename(program), sizeof it->program - 1);
            return it;
        }
    }
    roster->unwatched = true;
    return NULL;
}

static bool names_tracer(char *const *environment) {
    for (char **entry; (entry = find(environment, AUDIT)); environment = entry + 1)
        if (strstr(*entry, after(audit, AUDIT)))
            return true;
    return false;
}

// Another user, or another root folder, may put these out of reach.
static bool is_within_reach(void) {
    return syscall(SYS_access, roster_path, R_OK | W_OK) == 0 &&
           syscall(SYS_access, after(audit, AUDIT), R_OK) == 0;
}

// Appends to an environment what it lacks: three entries at most.
static void carry(char **environment, size_t count) {
    char **end = environment + count;
    bool audited = names_tracer(environment), tuned = find(environment, TUNABLES);
    *end++ = carried;
    if (!audited && !tuned && *tunables)
        *end++ = tunables;
    if (!audited)
        *end++ = audit;
    *end = NULL;
}

static int replaced_execveat(int from, const char *path, char *const *arguments,
                             char *const *environment, int flags) {
    environment = environment ?: (char *const[]){NULL};
    char **spool = find(environment, SPOOL);
    bool nested = spool && strcmp(after(*spool, SPOOL), after(carried, CARRIED)) != 0;
    bool plain = from == AT_FDCWD && !flags;
    enum program kind = plain ? program_at(path) : PROGRAM_DOUBTFUL;
    bool traceable = kind != PROGRAM_IRRELEVANT && !nested && is_within_reach();

    size_t count = 0;
    while (environment[count])
        count++;
    bool complete = spool && names_tracer(environment);
    traceable = traceable && (complete || count <= MOST_VARIABLES);
    char *extended[traceable && !complete ? count + 4 : 1];
    if (traceable && !complete) {
        environment = memcpy(extended, environment, (count + 1) * sizeof *extended);
        carry(extended, count);
    }

    // Only doubtful programs are listed, since any program may be killed before its tracer starts.
    struct departure *departure = NULL;
    if (kind != PROGRAM_IRRELEVANT && !(traceable && kind == PROGRAM_TRACEABLE))
        departure = depart(*path ? path : "a program", nested);
    if (plain)
        syscall(SYS_execve, path, arguments, environment);
    else
        syscall(SYS_execveat, from, path, arguments, environment, flags);
    if (departure)
        departure->pid = 0;
    *workload_errno() = errno;
    return -1;
}

static int replaced_execve(const char *path, char *const *arguments, char *const *environment) {
    return replaced_execveat(AT_FDCWD, path, arguments, environment, 0);
}

static int replaced_fexecve(int fd, char *const *arguments, char *const *environment) {
    if (fd >= 0 && arguments && environment)
        return replaced_execveat(fd, "", arguments, environment, AT_EMPTY_PATH);
    *workload_errno() = EINVAL;
    return -1;
}

// Overwrites the function with a jump. Redirecting its symbol would miss libc's own callers:
// execvp, posix_spawn, system, popen and the rest.
static void replace(char *function, void *replacement) {
    const struct __attribute__((packed)) {
        uint8_t load_rax[2];
        void *target;
        uint8_t jump_to_rax[2];
    } jump = {{0x48, 0xb8}, replacement, {0xff, 0xe0}};
    if (!function)
        return;
    char *page = (char *)((uintptr_t)function & -PAGE);
    size_t size = function + sizeof jump - page;
    // It stays executable throughout: some systems would not grant that again.
    if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        roster->unwatched = true;
        return;
    }
    memcpy(function, &jump, sizeof jump);
    mprotect(page, size, PROT_READ | PROT_EXEC);
}

void exec_watch(const struct library *library) {
    if (strcmp(library->soname, "ld-linux-x86-64.so.2") == 0)
        program_attach(library->map->l_name);
    if (strcmp(library->soname, "libc.so.6") != 0)
        return;
    workload_errno = library_export(library, "__errno_location");
    replace(library_export(library, "execve"), replaced_execve);
    replace(library_export(library, "execveat"), replaced_execveat);
    replace(library_export(library, "fexecve"), replaced_fexecve);
}
