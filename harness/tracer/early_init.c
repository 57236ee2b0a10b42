#include "early_init.h"

#include <gnu/libc-version.h>
#include <string.h>

static void (*libc_early_init)(bool is_initial);
static bool too_late;

void early_init_watch_libc(const struct library *libc) {
    // 2.34 and 2.39 do not have the fault, and in later ones the function may not bear two calls.
    const char *version = gnu_get_libc_version();
    if (!too_late && strverscmp(version, "2.34") > 0 && strverscmp(version, "2.39") < 0)
        libc_early_init = library_export(libc, "__libc_early_init");
}

void early_init_notice_lookup(const char *name) {
    if (libc_early_init && strcmp(name, "calloc") == 0) {
        libc_early_init(true);
        early_init_too_late();
    }
}

void early_init_too_late(void) {
    too_late = true;
    libc_early_init = NULL;
}
