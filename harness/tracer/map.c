#include "map.h"

#include <stddef.h>
#include <sys/mman.h>

#include "image.h"

enum { FIRST_CAPACITY = 128 };

struct slots {
    size_t capacity; // a power of two, of which at most half is used
    size_t used;
    struct slot {
        _Atomic uint64_t key, value;
    } slot[];
};

static inline size_t first_place(uint64_t key) { return (key * 0x9e3779b97f4a7c15ull) >> 32; }

// The slot that has the key, or the empty one that would get it.
static struct slot *find(struct slots *slots, uint64_t key) {
    for (size_t at = first_place(key);; at++) {
        struct slot *slot = &slots->slot[at & (slots->capacity - 1)];
        uint64_t found = slot->key;
        if (found == key || !found)
            return slot;
    }
}

static uint64_t search(struct slots *slots, uint64_t key) {
    const struct slot *slot = slots && key ? find(slots, key) : NULL;
    return slot && slot->key == key ? slot->value : 0;
}

// The unwinder asks for each frame, and most keys are in their first place.
inline __attribute__((always_inline)) uint64_t map_get(const struct map *map, uint64_t key) {
    struct slots *slots = map->slots;
    if (__builtin_expect(slots && key, true)) {
        const struct slot *first = &slots->slot[first_place(key) & (slots->capacity - 1)];
        if (__builtin_expect(first->key == key, true))
            return first->value;
    }
    return search(slots, key);
}

static void store(struct slots *slots, uint64_t key, uint64_t value) {
    struct slot *slot = find(slots, key);
    slots->used += !slot->key;
    slot->value = value;
    slot->key = key;
}

// The old slots stay mapped, since a reader may be in them.
static struct slots *grown(const struct slots *old) {
    size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    struct slots *slots = mmap(NULL, sizeof *slots + capacity * sizeof *slots->slot,
                               PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED)
        return NULL;
    slots->capacity = capacity;
    for (size_t at = 0; old && at < old->capacity; at++)
        if (old->slot[at].value)
            store(slots, old->slot[at].key, old->slot[at].value);
    return slots;
}

void map_put(struct map *map, uint64_t key, uint64_t value) {
    if (!key || map_get(map, key) == value)
        return;
    image_lock();
    struct slots *slots = map->slots;
    if (!slots || (2 * slots->used >= slots->capacity && !find(slots, key)->key))
        slots = grown(slots);
    if (slots) {
        store(slots, key, value);
        map->slots = slots;
    }
    image_unlock();
}

void map_clear(struct map *map) {
    image_lock();
    struct slots *slots = map->slots;
    for (size_t at = 0; slots && at < slots->capacity; at++)
        if (slots->slot[at].value)
            slots->slot[at].value = 0;
    image_unlock();
}
