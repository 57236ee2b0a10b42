// The tracer's way in. As an LD_AUDIT library it sees each library before anything binds to it,
// however it is opened, and redirects the exports of the few that matter.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "aside.h"
#include "backtraces.h"
#include "calls.h"
#include "early_init.h"
#include "environment.h"
#include "exec.h"
#include "image.h"
#include "memory.h"
#include "roles.h"
#include "text.h"
#include "valgrind.h"
#include "xpti.h"

#define EXPORT __attribute__((visibility("default")))

enum { DRIVER = ZE_DRIVER | CL_DRIVER, LOADER = ZE_LOADER | CL_LOADER };

static char ze_loader[PATH_MAX];

// A library's cookie is its link map, with its roles in the bits that no address has.
enum { ROLES_AT = 48 };

static unsigned roles_in(uintptr_t cookie) { return cookie >> ROLES_AT; }

static const struct link_map *map_in(uintptr_t cookie) {
    return (const void *)(cookie & ((1ull << ROLES_AT) - 1));
}

// Whether a name that the model lacks is a newer function of the API, not the loader's plumbing.
static bool looks_like_level_zero(const char *name) {
    if (!starts_with(name, "ze") || starts_with(name, "zel") || starts_with(name, "zeLoader") ||
        strstr(name, "ProcAddrTable"))
        return false;
    return is_capital(name[2]) || (name[2] && is_capital(name[3]));
}

static bool looks_like_opencl(const char *name) {
    return starts_with(name, "cl") && is_capital(name[2]);
}

static void *replace_level_zero(const struct library *library, const char *name, void *real) {
    if (looks_like_level_zero(name) || table_function(plan_next_table(API_ZE, NULL), name))
        return thunk_for(API_ZE, name, real, library->map);
    return real;
}

static void *replace_opencl(const struct library *library, const char *name, void *real) {
    return looks_like_opencl(name) ? thunk_for(API_CL, name, real, library->map) : real;
}

static void *replace_xpti(const struct library *library, const char *name, void *real) {
    (void)library;
    return xpti_intercept(name, real);
}

static void *replace_hook(const struct library *library, const char *name, void *real) {
    (void)library;
    return strcmp(name, "callproof_mark_region") == 0 ? mark_region : real;
}

// trace/processes.py reads the notes of these names.
static const struct {
    enum role role;
    const char *note;
    void *(*replace)(const struct library *, const char *name, void *real);
} PARTS[] = {
    {ZE_LOADER, "ze-loader", replace_level_zero},
    {CL_LOADER, "cl-loader", replace_opencl},
    {XPTI_DISPATCHER, "ur-dispatcher", replace_xpti},
    {HOOKS, "hooks", replace_hook},
    {ZE_DRIVER, "ze-driver", NULL},
    {CL_DRIVER, "cl-driver", NULL},
    {ZE_LAYER, "ze-layer", NULL},
    {UR_PART, "ur-part", NULL},
};

static void note_library(const char *kind, const struct link_map *map) {
    char path[PATH_MAX];
    note("%s %s", kind, realpath(library_file(map), path) ?: library_file(map));
}

static void take_hold(const struct library *library, unsigned roles) {
    note_library(roles & DRIVER ? "driver" : "library", library->map);
    for (size_t i = 0; i < sizeof PARTS / sizeof *PARTS; i++) {
        if (!(roles & PARTS[i].role))
            continue;
        note_library(PARTS[i].note, library->map);
        if (PARTS[i].replace && !library_redirect(library, PARTS[i].replace)) {
            note_library("unreachable", library->map);
            image_open();
        }
    }
    if (roles & ZE_DRIVER)
        environment_note();
    // A process with a driver belongs in the trace, even if its calls all went around us.
    if (roles & DRIVER)
        image_open();
}

EXPORT unsigned la_version(unsigned version) {
    valgrind_attach();
    if (!plan_open(exec_spool()) || !image_attach())
        return 0;
    exec_arrive();
    environment_attach();
    snprintf(ze_loader, sizeof ze_loader, "%s", getenv("CALLPROOF_ZE_LOADER") ?: "");
    note("executable %s", (const char *)getauxval(AT_EXECFN));
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

struct opening {
    const struct link_map *map;
    Lmid_t namespace;
    unsigned roles;
};

static void examine(void *subject) {
    struct opening *opening = subject;
    struct library library = library_read(opening->map);
    unsigned roles = opening->roles = roles_of(&library);
    if (roles & ~LIBC)
        take_hold(&library, roles);
    backtraces_library_opened(opening->map);
    if (opening->namespace != LM_ID_BASE)
        return;
    exec_watch(&library);
    // A program that uses `environ` has its own, which libc then uses too.
    if (is_program(opening->map) || roles & LIBC)
        environment_watch(library_export(&library, "__environ"));
    if (roles & LIBC) {
        memory_watch_heap(library_export(&library, "__curbrk"));
        early_init_watch_libc(&library);
        valgrind_watch_libc(&library);
    }
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie) {
    struct opening opening = {map, namespace, 0};
    aside(examine, &opening);
    *cookie = (uintptr_t)map | (uintptr_t)opening.roles << ROLES_AT;
    return LA_FLG_BINDFROM | (opening.roles & DRIVER ? LA_FLG_BINDTO : 0);
}

EXPORT void la_activity(uintptr_t *cookie, unsigned activity) {
    (void)cookie;
    if (activity == LA_ACT_CONSISTENT)
        early_init_too_late();
}

// A library asks for a name: that of another library, or of a symbol in `source`.
struct request {
    uintptr_t asker;
    const char *name;
    uintptr_t source;
};

// UR that is merely linked has nothing to report. UR that goes looking for an adapter, XPTI or a
// loader has started.
static void notice_ur(void *subject) {
    const struct request *search = subject;
    const struct link_map *seeker = map_in(search->asker);
    bool xpti = strstr(search->name, "libxptifw");
    bool loader = strstr(search->name, "libze_loader") || strstr(search->name, "libOpenCL");
    // Libraries that link to a loader can be gigabytes long, so those are not searched.
    if (strstr(search->name, "libur_adapter") ||
        ((xpti || loader) && roles_in(search->asker) & UR_PART) ||
        ((xpti || (loader && is_program(seeker))) && embeds_ur(seeker)))
        note("ur-started");
}

// Where callproof has chosen the Level Zero loader, a library that names the system's by its path,
// as pyzes does, must get the chosen one too.
static const char *in_chosen_stack(const char *name) {
    bool is_system = starts_with(name, "/usr/lib") || starts_with(name, "/lib");
    return *ze_loader && is_system && strstr(name, "/libze_loader.so") ? ze_loader : name;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    if (flag == LA_SER_ORIG)
        aside(notice_ur, &(struct request){.asker = *cookie, .name = name});
    valgrind_mute();
    const char *located = exec_locate(flag == LA_SER_ORIG ? in_chosen_stack(name) : name);
    valgrind_unmute();
    return (char *)located;
}

static void notice_bypass(void *subject) {
    const struct request *binding = subject;
    if (roles_in(binding->source) & ZE_DRIVER && starts_with(binding->name, "ze"))
        note_library("ze-bypassed", map_in(binding->source));
    if (roles_in(binding->source) & CL_DRIVER && looks_like_opencl(binding->name))
        note_library("cl-bypassed", map_in(binding->source));
}

// Called for each dlsym, and for each function that is linked from a driver.
EXPORT uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *asker,
                              uintptr_t *source, unsigned *flags, const char *name) {
    (void)index;
    if (*flags & LA_SYMB_DLSYM)
        early_init_notice_lookup(name);
    // What one driver asks of another is part of a call that has been recorded.
    if (roles_in(*source) & DRIVER && !(roles_in(*asker) & (LOADER | DRIVER)))
        aside(notice_bypass, &(struct request){*asker, name, *source});
    // So is what one loader passes on to another.
    if (*flags & LA_SYMB_DLSYM && roles_in(*asker) & roles_in(*source) & LOADER &&
        *asker != *source)
        return (uintptr_t)thunk_bypassed((void *)symbol->st_value);
    return symbol->st_value;
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
    thunks_release(map_in(*cookie));
    memory_forget();
    if (plan->max_backtrace_nodes)
        aside(backtraces_library_closed, (void *)map_in(*cookie));
    return 0;
}
