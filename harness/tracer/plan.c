#include "plan.h"

#include <stdlib.h>
#include <string.h>

#include "folder.h"

struct plan *plan;

bool plan_open(const char *folder) {
    if (!folder || !folder_attach(folder) || !(plan = folder_map("plan")))
        return false;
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

int compare_keys(const void *key, const void *entry) {
    uint32_t wanted = *(const uint32_t *)key, found = *(const uint32_t *)entry;
    return (wanted > found) - (wanted < found);
}

const struct chained *table_chained(const struct table *table, const struct step *chain,
                                    uint32_t stype) {
    return bsearch(&stype, table_at(table, chain->nested), chain->size, sizeof(struct chained),
                   compare_keys);
}
