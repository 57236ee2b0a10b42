#include "unwind.h"

#include "binaries.h"
#include "map.h"

// A plain frame ends at rsp or rbp plus an offset, and has all that is needed in its last bytes.
enum { PLAIN_BYTES = 64 };

static struct map rules;

union packed_rule {
    struct unwind_rule rule;
    uint64_t word;
};
_Static_assert(sizeof(union packed_rule) == 8, "a rule is a value of the map");

static bool is_plain(struct unwind_rule rule) {
    bool near =
        rule.rbp_place == RBP_AT_CFA && rule.rbp_offset >= -PLAIN_BYTES && rule.rbp_offset < -8;
    return (rule.cfa_base == CFA_FROM_RSP || rule.cfa_base == CFA_FROM_RBP) &&
           (near || rule.rbp_place == RBP_UNCHANGED);
}

void unwind_learn(uintptr_t pc) {
    // A call that never returns may be its function's last instruction.
    const struct binary *binary = binary_at(pc - 1);
    union packed_rule packed = {.rule.cfa_base = CFA_UNKNOWN};
    if (binary) {
        packed.rule = cfi_rule(&binary->layout, pc - 1);
        packed.rule.in_python = binary->is_python;
        packed.rule.plain = is_plain(packed.rule);
    }
    map_put(&rules, pc, packed.word);
}

void unwind_forget(void) { map_clear(&rules); }

static bool load(struct cursor *cursor, uintptr_t address, uintptr_t *value) {
    if (address - cursor->known.start >= cursor->known.size)
        cursor->known = readable_around(address);
    if (address % 8 || !cursor->known.size)
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static struct unwind_rule rule_at(uintptr_t pc) {
    return (union packed_rule){.word = map_get(&rules, pc)}.rule;
}

static uintptr_t cfa_by(struct unwind_rule rule, uintptr_t sp, uintptr_t bp) {
    return (rule.cfa_base == CFA_FROM_RSP ? sp : bp) + rule.cfa_offset;
}

enum unwound unwind(struct cursor *cursor) {
    struct unwind_rule rule = rule_at(cursor->pc);
    cursor->in_python |= rule.in_python;
    if (!cursor->pc || rule.cfa_base == CFA_OUTERMOST)
        return AT_OUTERMOST;
    if (rule.cfa_base < CFA_FROM_RSP)
        return rule.cfa_base ? UNREADABLE : NOT_LEARNED;
    uintptr_t cfa = cfa_by(rule, cursor->sp, cursor->bp);
    if (rule.cfa_base == CFA_STORED_AT_RBP && !load(cursor, cfa, &cfa))
        return UNREADABLE;
    if (cfa <= cursor->sp || !load(cursor, cfa - 8, &cursor->pc))
        return UNREADABLE;
    uintptr_t saved = (rule.rbp_place == RBP_AT_CFA ? cfa : cursor->bp) + rule.rbp_offset;
    if (rule.rbp_place == RBP_LOST || (rule.rbp_place && !load(cursor, saved, &cursor->bp)))
        cursor->bp = 0;
    cursor->sp = cfa;
    return UNWOUND;
}

__attribute__((noinline)) unsigned unwind_plain(struct cursor *cursor, unsigned most,
                                                uintptr_t limit, uint64_t *digest) {
    uintptr_t pc = cursor->pc, sp = cursor->sp, bp = cursor->bp;
    uintptr_t top = cursor->known.start + cursor->known.size;
    uint64_t so_far = *digest;
    unsigned left = most;
    limit = limit < top ? limit : top;
    if (sp < cursor->known.start + PLAIN_BYTES)
        return 0;
    for (; left; left--) {
        struct unwind_rule rule = rule_at(pc);
        uintptr_t cfa = cfa_by(rule, sp, bp);
        if (!rule.plain || cfa <= sp || cfa > limit)
            break;
        if (rule.in_python)
            cursor->in_python = true;
        if (rule.rbp_place)
            bp = *(const uintptr_t *)(cfa + rule.rbp_offset);
        so_far = with_address(so_far, pc);
        pc = *(const uintptr_t *)(cfa - 8);
        sp = cfa;
    }
    cursor->pc = pc, cursor->sp = sp, cursor->bp = bp;
    *digest = so_far;
    return most - left;
}
