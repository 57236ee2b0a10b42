// Reads the call frame information in .eh_frame, which says how to get from a function's frame to
// its caller's. Only what compilers emit around calls is understood: the frame's end (its CFA) is
// rsp or rbp plus an offset, or is stored near rbp; and the return address lies just below it.
#pragma once

#include <stdint.h>

#include "library.h"

enum cfa_base { CFA_UNKNOWN = 1, CFA_OUTERMOST, CFA_FROM_RSP, CFA_FROM_RBP, CFA_STORED_AT_RBP };
enum rbp_place { RBP_UNCHANGED, RBP_AT_CFA, RBP_AT_RBP, RBP_LOST };

struct unwind_rule {
    int32_t cfa_offset;
    int16_t rbp_offset;
    uint8_t cfa_base;
    uint8_t rbp_place : 2;
    uint8_t in_python : 1; // this and the next are for the caller to set
    uint8_t plain : 1;
};

// Damaged information gives CFA_UNKNOWN: nothing is read that the kernel has not confirmed.
struct unwind_rule cfi_rule(const struct layout *binary, uintptr_t address);
