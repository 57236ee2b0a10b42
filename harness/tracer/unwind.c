#include "unwind.h"

#include "binaries.h"
#include "map.h"

static struct map rules;

union packed_rule {
    struct unwind_rule rule;
    uint64_t word;
};
_Static_assert(sizeof(union packed_rule) == 8, "a rule is a value of the map");

void unwind_learn(uintptr_t pc) {
    // A call that never returns may be its function's last instruction.
    const struct binary *binary = binary_at(pc - 1);
    union packed_rule packed = {.rule.cfa_base = CFA_UNKNOWN};
    if (binary) {
        packed.rule = cfi_rule(&binary->layout, pc - 1);
        packed.rule.in_python = binary->is_python;
    }
    map_put(&rules, pc, packed.word);
}

void unwind_forget(void) { map_clear(&rules); }

static inline bool load(struct cursor *cursor, uintptr_t address, uintptr_t *value) {
    if (address % 8)
        return false;
    if (__builtin_expect(address - cursor->known.start >= cursor->known.size, false) &&
        !(cursor->known = readable_around(address)).size)
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

inline __attribute__((always_inline)) enum unwound unwind(struct cursor *cursor, bool *in_python) {
    union packed_rule packed = {.word = map_get(&rules, cursor->pc)};
    struct unwind_rule rule = packed.rule;
    *in_python |= rule.in_python;
    if (rule.cfa_base < CFA_FROM_RSP)
        return !packed.word                     ? NOT_LEARNED
               : rule.cfa_base == CFA_OUTERMOST ? AT_OUTERMOST
                                                : UNREADABLE;
    uintptr_t cfa = (rule.cfa_base == CFA_FROM_RSP ? cursor->sp : cursor->bp) + rule.cfa_offset;
    if (rule.cfa_base == CFA_STORED_AT_RBP && !load(cursor, cfa, &cfa))
        return UNREADABLE;
    if (cfa <= cursor->sp || !load(cursor, cfa - 8, &cursor->pc))
        return UNREADABLE;
    uintptr_t saved = (rule.rbp_place == RBP_AT_CFA ? cfa : cursor->bp) + rule.rbp_offset;
    if (rule.rbp_place == RBP_LOST || (rule.rbp_place && !load(cursor, saved, &cursor->bp)))
        cursor->bp = 0;
    cursor->sp = cfa;
    return cursor->pc ? UNWOUND : AT_OUTERMOST;
}
