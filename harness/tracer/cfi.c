#include "cfi.h"

#include <string.h>

#include "memory.h"

// DWARF's numbers for registers, instructions, operations and pointer encodings.
enum { RBP = 6, RSP = 7, RETURN_ADDRESS = 16 };
enum {
    NOP = 0x00,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    DEF_CFA_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_EXPRESSION = 0x16,
    GNU_ARGS_SIZE = 0x2e,
    ADVANCE_LOC = 0x40, // these three have their operand in the low six bits
    OFFSET = 0x80,
    RESTORE = 0xc0,
};
enum { OP_DEREF = 0x06, OP_BREG_RBP = 0x70 + RBP };
enum { UDATA4 = 0x03, SDATA4 = 0x0b, DATA_RELATIVE = 0x30 };

enum { REMEMBERED_ROWS = 8, LONGEST_RECORD = 1 << 20 };

// Reading past the end gives zeros, and fails it.
struct bytes {
    const uint8_t *at, *end;
    bool failed;
};

static struct bytes take(struct bytes *from, uint64_t size) {
    if ((from->failed |= size > (uint64_t)(from->end - from->at)))
        return (struct bytes){from->at, from->at, true};
    from->at += size;
    return (struct bytes){from->at - size, from->at, false};
}

static uint64_t fixed(struct bytes *from, unsigned size) {
    uint64_t value = 0;
    struct bytes own = take(from, size);
    memcpy(&value, own.at, own.end - own.at);
    return value;
}

static int64_t leb128(struct bytes *from, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do
        value |= ((byte = fixed(from, 1)) & 0x7f) << shift;
    while ((shift += 7) < 64 && byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

// A pointer's stored number, whatever it is relative to.
static uint64_t encoded(struct bytes *from, uint8_t encoding) {
    static const uint8_t SIZES[8] = {8, 0, 2, 4, 8};
    return SIZES[encoding & 7] ? fixed(from, SIZES[encoding & 7]) : (uint64_t)leb128(from, false);
}

static struct bytes confirmed(const uint8_t *at, uint64_t size) {
    bool mapped = mapped_now((uintptr_t)at, size);
    return (struct bytes){at, mapped ? at + size : at, !mapped};
}

static struct bytes record_at(const uint8_t *at) {
    struct bytes head = confirmed(at, 4);
    uint64_t size = fixed(&head, 4);
    return confirmed(head.at, size < LONGEST_RECORD ? size : 0);
}

// What is known of a frame at one instruction.
struct row {
    enum cfa_base base;
    int64_t cfa_offset;
    struct saved {
        enum rbp_place place;
        int64_t offset;
    } rbp, return_address;
    bool outermost;
};

struct program {
    uint64_t code_factor;
    int64_t data_factor;
    uintptr_t location, target;
    struct row row, initial, remembered[REMEMBERED_ROWS];
    unsigned depth;
};

static void save(struct row *row, uint64_t reg, enum rbp_place place, int64_t offset) {
    if (reg == RBP || reg == RETURN_ADDRESS)
        *(reg == RBP ? &row->rbp : &row->return_address) = (struct saved){place, offset};
}

static enum cfa_base base_of(uint64_t reg) {
    return reg == RSP ? CFA_FROM_RSP : reg == RBP ? CFA_FROM_RBP : CFA_UNKNOWN;
}

// GCC writes `rbp + offset`, with or without a load, for a function that realigns its stack.
static bool is_near_rbp(struct bytes *code, bool loaded, int64_t *offset) {
    struct bytes expression = take(code, leb128(code, false));
    bool near = fixed(&expression, 1) == OP_BREG_RBP;
    *offset = leb128(&expression, true);
    return near && (!loaded || fixed(&expression, 1) == OP_DEREF) && !expression.failed &&
           expression.at == expression.end;
}

static void describe_register(struct program *program, uint8_t op, uint64_t reg,
                              struct bytes *code) {
    struct row *row = &program->row;
    int64_t offset = 0;
    if (op == OFFSET || op == OFFSET_EXTENDED || op == OFFSET_EXTENDED_SF) {
        save(row, reg, RBP_AT_CFA, leb128(code, op == OFFSET_EXTENDED_SF) * program->data_factor);
    } else if (op == RESTORE || op == RESTORE_EXTENDED) {
        struct saved was = reg == RBP ? program->initial.rbp : program->initial.return_address;
        save(row, reg, was.place, was.offset);
    } else if (op == EXPRESSION || op == VAL_EXPRESSION) {
        bool understood = is_near_rbp(code, false, &offset) && op == EXPRESSION;
        save(row, reg, understood ? RBP_AT_RBP : RBP_LOST, offset);
    } else {
        if (op == REGISTER)
            leb128(code, false);
        save(row, reg, op == SAME_VALUE ? RBP_UNCHANGED : RBP_LOST, 0);
    }
    if (reg == RETURN_ADDRESS)
        row->outermost = op == UNDEFINED;
}

static bool execute(struct program *program, struct bytes *code) {
    struct row *row = &program->row;
    uint8_t byte = fixed(code, 1), op = byte & 0xc0 ?: byte;
    switch (op) {
    case NOP:
        return true;
    case ADVANCE_LOC:
        program->location += (byte & 0x3f) * program->code_factor;
        return true;
    case ADVANCE_LOC1 ... ADVANCE_LOC4:
        program->location += fixed(code, 1 << (op - ADVANCE_LOC1)) * program->code_factor;
        return true;
    case OFFSET:
    case RESTORE:
        describe_register(program, op, byte & 0x3f, code);
        return true;
    case OFFSET_EXTENDED ... REGISTER:
    case EXPRESSION:
    case OFFSET_EXTENDED_SF:
    case VAL_EXPRESSION:
        describe_register(program, op, leb128(code, false), code);
        return true;
    case REMEMBER_STATE:
        if (program->depth == REMEMBERED_ROWS)
            return false;
        program->remembered[program->depth++] = *row;
        return true;
    case RESTORE_STATE:
        if (!program->depth)
            return false;
        *row = program->remembered[--program->depth];
        return true;
    case DEF_CFA_REGISTER:
        row->base = base_of(leb128(code, false));
        return true;
    case DEF_CFA:
    case DEF_CFA_SF:
        row->base = base_of(leb128(code, false));
        __attribute__((fallthrough));
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SF: {
        bool factored = op == DEF_CFA_SF || op == DEF_CFA_OFFSET_SF;
        row->cfa_offset = leb128(code, factored) * (factored ? program->data_factor : 1);
        return true;
    }
    case DEF_CFA_EXPRESSION:
        row->base = is_near_rbp(code, true, &row->cfa_offset) ? CFA_STORED_AT_RBP : CFA_UNKNOWN;
        return true;
    case GNU_ARGS_SIZE:
        leb128(code, false);
        return true;
    }
    return false;
}

static bool run(struct program *program, struct bytes code) {
    while (code.at < code.end && !code.failed && program->location <= program->target)
        if (!execute(program, &code))
            return false;
    return !code.failed;
}

// Reads a CIE up to its instructions. Returns the encoding of its FDEs' addresses.
static uint8_t read_common(struct program *program, struct bytes *cie, bool *augmented) {
    cie->failed |= fixed(cie, 4) != 0;
    uint8_t version = fixed(cie, 1), encoding = 0;
    struct bytes letters = *cie;
    while (fixed(cie, 1))
        ;
    program->code_factor = leb128(cie, false);
    program->data_factor = leb128(cie, true);
    cie->failed |= (version == 1 ? (int64_t)fixed(cie, 1) : leb128(cie, false)) != RETURN_ADDRESS;
    if (!(*augmented = fixed(&letters, 1) == 'z'))
        return encoding;
    struct bytes data = take(cie, leb128(cie, false));
    for (char letter; (letter = fixed(&letters, 1)) == 'P' || letter == 'L' || letter == 'R';) {
        uint8_t own = fixed(&data, 1);
        if (letter == 'P')
            encoded(&data, own);
        encoding = letter == 'R' ? own : encoding;
    }
    return encoding;
}

// In .eh_frame_hdr, the linker lists the functions in order, as offsets from that section.
struct listed {
    int32_t function, fde;
};

static const struct listed *find_function(const struct layout *binary, uintptr_t address) {
    struct bytes header = confirmed(binary->unwind_index, binary->unwind_index_size);
    uint8_t version = fixed(&header, 1), section = fixed(&header, 1);
    if (version != 1 || fixed(&header, 1) != UDATA4 ||
        fixed(&header, 1) != (DATA_RELATIVE | SDATA4))
        return NULL;
    encoded(&header, section);
    uint64_t low = 0, high = fixed(&header, 4);
    const struct listed *list = (const void *)take(&header, high * sizeof *list).at;
    int64_t wanted = address - (uintptr_t)binary->unwind_index;
    while (!header.failed && low < high) {
        uint64_t middle = (low + high) / 2;
        if (list[middle].function <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &list[low - 1] : NULL;
}

static bool find_row(const struct layout *binary, uintptr_t address, struct program *program) {
    const struct listed *listed = find_function(binary, address);
    if (!listed)
        return false;
    struct bytes fde = record_at(binary->unwind_index + listed->fde);
    const uint8_t *from = fde.at;
    struct bytes cie = record_at(from - fixed(&fde, 4));
    bool augmented;
    uint8_t encoding = read_common(program, &cie, &augmented);
    encoded(&fde, encoding);
    program->location = (uintptr_t)binary->unwind_index + listed->function;
    if (address - program->location >= encoded(&fde, encoding) || !run(program, cie))
        return false;
    if (augmented)
        take(&fde, leb128(&fde, false));
    program->initial = program->row;
    return run(program, fde);
}

struct unwind_rule cfi_rule(const struct layout *binary, uintptr_t address) {
    struct program program = {.target = address, .row.base = CFA_UNKNOWN};
    const struct row *row = &program.row;
    if (!find_row(binary, address, &program))
        return (struct unwind_rule){.cfa_base = CFA_UNKNOWN};
    if (row->outermost)
        return (struct unwind_rule){.cfa_base = CFA_OUTERMOST};
    bool usual = row->return_address.place == RBP_AT_CFA && row->return_address.offset == -8;
    return (struct unwind_rule){
        .cfa_offset = row->cfa_offset,
        .rbp_offset = row->rbp.offset,
        .cfa_base = usual && row->cfa_offset == (int32_t)row->cfa_offset ? row->base : CFA_UNKNOWN,
        .rbp_place = row->rbp.offset == (int16_t)row->rbp.offset ? row->rbp.place : RBP_LOST,
    };
}
