#include "state.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "../aside.h"
#include "../image.h"

enum { SLAB = 64 << 10, ROWS_PER_FILE = 4096, MAX_LOADERS = 64 };

static atomic_flag lock;
static _Thread_local bool holding;

bool state_is_usable(uint64_t identity) {
    static _Atomic uint64_t owner;
    uint64_t found = owner;
    if (!found && atomic_compare_exchange_strong(&owner, &found, identity))
        return true;
    return found == identity && !holding;
}

void state_lock(void) {
    holding = true;
    while (atomic_flag_test_and_set(&lock))
        sched_yield();
}

void state_unlock(void) {
    atomic_flag_clear(&lock);
    holding = false;
}

static void spare(struct pool *pool, void *object) {
    *(void **)object = pool->spare;
    pool->spare = object;
}

void *pool_take(struct pool *pool) {
    if (pool->taken == pool->limit)
        return NULL;
    if (!pool->spare) {
        char *slab = mmap(NULL, SLAB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (slab == MAP_FAILED)
            return NULL;
        for (size_t at = 0; at + pool->size <= SLAB; at += pool->size)
            spare(pool, slab + at);
    }
    void *object = pool->spare;
    pool->spare = *(void **)object;
    pool->taken++;
    return memset(object, 0, pool->size);
}

void pool_give(struct pool *pool, void *object) {
    pool->taken--;
    spare(pool, object);
}

struct binding {
    struct map *map;
    uint64_t handle, value;
};

static void put(void *subject) {
    const struct binding *binding = subject;
    map_put(binding->map, binding->handle, binding->value);
}

void bind_handle(struct map *map, uint64_t handle, uint64_t value) {
    if (map_get(map, handle) != value)
        aside(put, &(struct binding){map, handle, value});
}

static const struct target *beside(const struct target *known, const char *name) {
    const struct function *function = table_function(known->table, name);
    for (const struct target *target = thunk_targets; target < thunk_targets + THUNK_COUNT;
         target++)
        if (target->in_use && target->owner == known->owner && target->function == function)
            return target;
    return NULL;
}

bool is_loaded(const struct loader *loader) {
    return loader->functions[0]->in_use && loader->functions[0]->owner == loader->library;
}

const struct loader *loader_of(const struct target *target, const char *const *names) {
    static struct pool pool = {sizeof(struct loader), .limit = MAX_LOADERS};
    static struct loader *all;
    for (const struct loader *it = all; it; it = it->next)
        if (it->library == target->owner && it->functions[0]->api == target->api && is_loaded(it))
            return it;
    struct loader found = {all, .library = target->owner};
    for (size_t i = 0; names[i]; i++)
        if (!(found.functions[i] = beside(target, names[i])))
            return NULL;
    struct loader *kept = pool_take(&pool);
    if (kept)
        *(all = kept) = found;
    return kept;
}

bool loader_call(const struct loader *loader, unsigned function,
                 const uint64_t words[MAX_PARAMETERS]) {
    uint32_t (*real)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t) =
        loader->functions[function]->real;
    return real(words[0], words[1], words[2], words[3], words[4], words[5], words[6]) == 0;
}

static struct row *rows;
static size_t row_count;

static void next_file(void *unused) {
    (void)unused;
    char suffix[32];
    snprintf(suffix, sizeof suffix, "%zu.times", row_count / ROWS_PER_FILE);
    if (rows)
        munmap(rows, ROWS_PER_FILE * sizeof *rows);
    rows = image_add_file(suffix, ROWS_PER_FILE * sizeof *rows);
}

void row_append(struct row row) {
    if (row_count % ROWS_PER_FILE == 0)
        aside(next_file, NULL);
    size_t place = row_count++ % ROWS_PER_FILE;
    if (!rows)
        return;
    rows[place] = (struct row){0, row.submission, row.ticks, row.start, row.duration};
    atomic_thread_fence(memory_order_release);
    rows[place].call = row.call;
}
