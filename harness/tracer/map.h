// A hash table from words to words that only grows. It is read without a lock.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct map {
    _Atomic(struct slots *) slots;
};

// 0 if the key has no value.
uint64_t map_get(const struct map *map, uint64_t key);
// Call it through `aside`. The key 0 is never stored, and nor is a new key if memory runs out.
void map_put(struct map *map, uint64_t key, uint64_t value);

// One key made of two.
static inline uint64_t map_key(uint64_t first, uint64_t second) {
    return (first * 0x9e3779b97f4a7c15ull) ^ second;
}
