// Which bytes an x86-64 instruction uses, which neither a page fault nor a watchpoint says.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace device::x86 {

enum Prefix { none, x66, xF3, xF2 };

// For the opcodes that follow 0F. The load of a vector counts as one byte: strlen and vectorised
// loops read more than they use.
inline size_t floatOrVectorWidth(unsigned prefix, uint8_t opcode, size_t vectorWidth) {
    const bool scalar = opcode == 0x10 || opcode == 0x11 || (0x58 <= opcode && opcode <= 0x5a);
    if (scalar && prefix >= xF3) // mov, add, mul or cvt, of one float or double
        return prefix == xF3 ? 4 : 8;
    const bool storesFloats = prefix <= x66 && (opcode == 0x11 || opcode == 0x29 || opcode == 0x2b);
    const bool storesIntegers = prefix != none && (opcode == 0x7f || opcode == 0xe7);
    return storesFloats || storesIntegers ? vectorWidth : 1;
}

inline size_t legacyWidth(const uint8_t *code) {
    const Prefix prefix = *code == 0x66 ? x66 : *code == 0xf3 ? xF3 : *code == 0xf2 ? xF2 : none;
    code += prefix != none;
    const uint8_t rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
    const uint8_t opcode = *code;
    if (opcode == 0x0f)
        return floatOrVectorWidth(prefix, code[1], 16);
    const bool arithmetic =
        (opcode < 0x40 && (opcode & 5) == 1) || opcode == 0x81 || opcode == 0x83;
    if (arithmetic || opcode == 0x89 || opcode == 0x8b || opcode == 0xc7) // or a move
        return rex & 8 ? 8 : prefix == x66 ? 2 : 4;
    return opcode == 0x63 ? 4 : 1; // movsxd
}

// 1 for all but the common instructions.
inline size_t leastAccessWidth(const uint8_t *code) {
    switch (code[0]) {
    case 0xc5: // VEX in two bytes
        return floatOrVectorWidth(code[1] & 3, code[2], code[1] & 4 ? 32 : 16);
    case 0xc4: // VEX in three
        return (code[1] & 0x1f) == 1
                   ? floatOrVectorWidth(code[2] & 3, code[3], code[2] & 4 ? 32 : 16)
                   : 1;
    case 0x62: // EVEX, without a mask
        return (code[1] & 7) == 1 && (code[3] & 7) == 0
                   ? floatOrVectorWidth(code[2] & 3, code[4], 16 << (code[3] >> 5 & 3))
                   : 1;
    default:
        return legacyWidth(code);
    }
}

// The length of an operand in memory: ModRM, SIB and displacement.
inline size_t operandLength(const uint8_t *code) {
    const unsigned mode = code[0] >> 6, hasSib = (code[0] & 7) == 4;
    const bool noBase = mode == 0 && (code[hasSib] & 7) == 5;
    return 1 + hasSib + (mode == 1 ? 1 : mode == 2 || noBase ? 4 : 0);
}

// Whether the instruction that ends here could be one of those with which strlen and its kin read
// beyond their strings. Code cannot be decoded backwards, so each possible start is tried.
inline bool mayFollowStringScan(const uint8_t *end) {
    for (const uint8_t *code = end - 3; code >= end - 12; --code) {
        const size_t escape = *code == 0x62     ? 4
                              : *code == 0xc4   ? 3
                              : *code == 0xc5   ? 2
                              : *code != 0x0f   ? 0
                              : code[1] == 0x3a ? 2
                                                : 1;
        const uint8_t *operand = code + escape + 1;
        if (!escape || operand >= end)
            continue;
        // pcmpeq, pminub, pxor, movdqu, movaps, vptestnmb, and those with an immediate: pcmpistri,
        // vpcmpb.
        constexpr uint8_t plain[] = {0x74, 0x76, 0xda, 0xef, 0x6f, 0x28, 0x26},
                          immediate[] = {0x63, 0x3f, 0x1f};
        const uint8_t *next = operand + operandLength(operand);
        if ((next == end && std::ranges::count(plain, code[escape])) ||
            (next + 1 == end && std::ranges::count(immediate, code[escape])))
            return true;
    }
    return false;
}

} // namespace device::x86
