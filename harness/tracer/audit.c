// The tracer's way in. As an LD_AUDIT library it sees each library before anything binds to it,
// however it is opened, and redirects the exports of the few that matter.
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "calls.h"
#include "environment.h"
#include "exec.h"
#include "image.h"
#include "library.h"
#include "memory.h"
#include "xpti.h"

#define EXPORT __attribute__((visibility("default")))

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Not isupper: this library's libc sets up its per-thread tables in the first thread only.
static bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }

// Whether a name that the model lacks is a newer function of the API, not the loader's plumbing.
static bool looks_like_level_zero(const char *name) {
    if (!starts_with(name, "ze") || starts_with(name, "zel") || starts_with(name, "zeLoader") ||
        strstr(name, "ProcAddrTable"))
        return false;
    return is_capital(name[2]) || (name[2] && is_capital(name[3]));
}

static void *replace_level_zero(const struct library *library, const char *name, void *real) {
    if (looks_like_level_zero(name) || table_function(plan_next_table(API_ZE, NULL), name))
        return thunk_for(API_ZE, name, real, library->map);
    return real;
}

static void *replace_opencl(const struct library *library, const char *name, void *real) {
    if (starts_with(name, "cl") && is_capital(name[2]))
        return thunk_for(API_CL, name, real, library->map);
    return real;
}

static void *replace_xpti(const struct library *library, const char *name, void *real) {
    (void)library;
    return xpti_intercept(name, real);
}

static void *replace_hook(const struct library *library, const char *name, void *real) {
    (void)library;
    if (strcmp(name, "callproof_confirm") == 0)
        return environment_note;
    return strcmp(name, "callproof_mark_region") == 0 ? mark_region : real;
}

static const struct {
    const char *soname;
    void *(*replace)(const struct library *, const char *name, void *real);
} REDIRECTED[] = {
    {"libze_loader.so", replace_level_zero},
    {"libOpenCL.so", replace_opencl},
    {"libxptifw.so", replace_xpti},
    {"libcallproof_hooks.so", replace_hook},
};

static bool holds_ur(const char *name) {
    return starts_with(name, "libur_") || starts_with(name, "libsycl");
}

static void note_library(const char *role, const struct library *library) {
    char path[PATH_MAX];
    note("%s %s", role, realpath(library->map->l_name, path) ?: library->map->l_name);
}

EXPORT unsigned la_version(unsigned version) {
    if (!plan_open(exec_spool()) || !image_attach())
        return 0;
    exec_arrive();
    environment_attach();
    note("executable %s", (const char *)getauxval(AT_EXECFN));
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie) {
    *cookie = (uintptr_t)map;
    struct library library = library_read(map);
    if (namespace == LM_ID_BASE)
        exec_watch(&library);
    for (size_t i = 0; i < sizeof REDIRECTED / sizeof *REDIRECTED; i++) {
        if (starts_with(library.soname, REDIRECTED[i].soname)) {
            bool redirected = library_redirect(&library, REDIRECTED[i].replace);
            note_library(redirected ? "library" : "unreachable", &library);
            if (!redirected)
                image_open();
            return 0;
        }
    }
    // A program that uses `environ` has its own, which libc then uses too.
    bool is_libc = starts_with(library.soname, "libc.so");
    if (namespace == LM_ID_BASE && (!map->l_prev || is_libc))
        environment_watch(library_export(&library, "__environ"));
    if (namespace == LM_ID_BASE && is_libc) {
        memory_watch_heap(library_export(&library, "__curbrk"));
    } else if (holds_ur(library.soname) ||
               (starts_with(library.soname, "libze_") && strstr(library.soname, "_layer")) ||
               library_export(&library, "clGetExtensionFunctionAddress")) {
        note_library("library", &library);
    } else if (library_export(&library, "zeGetGlobalProcAddrTable")) {
        // A process with a driver belongs in the trace, even if its calls all went around us.
        note_library("driver", &library);
        environment_note();
        image_open();
    }
    return 0;
}

// UR that is merely linked has nothing to report. UR that goes looking for one of these has
// started.
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    static const char *const SOUGHT[] = {"libxptifw", "libur_adapter", "libze_loader", "libOpenCL"};
    const struct link_map *seeker = (const void *)*cookie;
    for (size_t i = 0; flag == LA_SER_ORIG && i < sizeof SOUGHT / sizeof *SOUGHT; i++)
        if (strstr(name, SOUGHT[i]) && holds_ur(basename(seeker->l_name)))
            note("ur-started");
    return (char *)name;
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
    thunks_release((const void *)*cookie);
    return 0;
}
