#include "environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "image.h"

enum { LONGEST_NOTE = 64 << 10 };

static char prefixes[1024]; // separated by spaces
static char **const *watched;

void environment_attach(void) {
    snprintf(prefixes, sizeof prefixes, "%s", getenv("CALLPROOF_NOTED") ?: "");
}

void environment_watch(char **const *variables) { watched = watched ?: variables; }

static bool is_noted(const char *entry) {
    for (const char *prefix = prefixes; *prefix; prefix += strspn(prefix, " ")) {
        size_t length = strcspn(prefix, " ");
        if (strncmp(entry, prefix, length) == 0)
            return true;
        prefix += length;
    }
    return false;
}

void environment_note(void) {
    char *text =
        mmap(NULL, LONGEST_NOTE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
        return;
    size_t size = 0;
    // The workload's libc has not set its own yet if the program is linked to the driver.
    for (char **entry = watched && *watched ? *watched : environ; *entry; entry++)
        if (is_noted(*entry) && size + strlen(*entry) + 1 < LONGEST_NOTE)
            size += sprintf(text + size, "%s\n", *entry);
    note("environment %s", text);
    munmap(text, LONGEST_NOTE);
}
