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
// Through `aside` too. The keys keep their slots.
void map_clear(struct map *map);

// One key made of two.
static inline uint64_t map_key(uint64_t first, uint64_t second) {
    return (first * 0x9e3779b97f4a7c15ull) ^ second;
}

// Adds a word to a digest that is to stand for a whole sequence.
static inline uint64_t map_mix(uint64_t digest, uint64_t word) {
    uint64_t mixed = (digest ^ word) * 0x9e3779b97f4a7c15ull;
    return (mixed ^ mixed >> 29) + 0x632be59bd9b4e019ull;
}
