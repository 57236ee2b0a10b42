#include "plan.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct plan *plan;

// A copy, because workloads overwrite their environment, if only to set their title.
static char folder[PATH_MAX];

bool spool_path(char *path, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

bool plan_open(void) {
    const char *named = getenv("CALLPROOF_SPOOL");
    char path[PATH_MAX];
    if (!named || snprintf(folder, PATH_MAX, "%s", named) >= PATH_MAX || !spool_path(path, "plan"))
        return false;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat file;
    void *mapped = MAP_FAILED;
    if (fstat(fd, &file) == 0)
        mapped = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (mapped == MAP_FAILED)
        return false;
    plan = mapped;
    plan->attached++;
    return true;
}

const struct table *plan_next_table(enum api api, const struct table *previous) {
    const struct table *table = (const void *)(plan + 1);
    for (uint32_t i = 0; i < plan->table_count; i++, table = table_at(table, table->size))
        if (table->api == api && (!previous || table > previous))
            return table;
    return NULL;
}

const struct function *table_function(const struct table *table, const char *name) {
    uint32_t low = 0, high = table ? table->function_count : 0;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        int order = strcmp(name, table_at(table, table->functions[middle].name));
        if (order == 0)
            return &table->functions[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

static int compare_stype(const void *key, const void *entry) {
    uint32_t wanted = *(const uint32_t *)key, found = ((const struct chained *)entry)->stype;
    return (wanted > found) - (wanted < found);
}

const struct chained *table_chained(const struct table *table, const struct step *chain,
                                    uint32_t stype) {
    return bsearch(&stype, table_at(table, chain->nested), chain->size, sizeof(struct chained),
                   compare_stype);
}
