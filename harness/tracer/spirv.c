#include "spirv.h"

#include <ar.h>
#include <elf.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

enum { MAGIC = 0x07230203, HEADER_WORDS = 5, BOUND_WORD = 3, MAX_BOUND = 1 << 24 };
enum { LARGEST_TYPE = 1 << 16 };

static const uint32_t SHT_INTEL_SPIRV = 0xff000009;

enum op {
    OP_MEMORY_MODEL = 14,
    OP_ENTRY_POINT = 15,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_IMAGE = 25,
    OP_TYPE_SAMPLER = 26,
    OP_TYPE_SAMPLED_IMAGE = 27,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FORWARD_POINTER = 39,
    OP_CONSTANT = 43,
    OP_SPEC_CONSTANT_TRUE = 48,
    OP_SPEC_CONSTANT_FALSE = 49,
    OP_SPEC_CONSTANT = 50,
    OP_FUNCTION = 54,
    OP_FUNCTION_PARAMETER = 55,
    OP_DECORATE = 71,
    OP_GROUP_DECORATE = 74,
    OP_LABEL = 248,
    OP_TYPE_UNTYPED_POINTER = 4417,
};
enum { ADDRESSING_PHYSICAL_64 = 2 };
enum { STORAGE_WORKGROUP = 4, STORAGE_FUNCTION = 7 };
enum { DECORATION_SPEC_ID = 1, DECORATION_PACKED = 10 };

// A module may lie at any address.
typedef uint32_t __attribute__((aligned(1), may_alias)) word;

// What is known of one id. A size of 0 is not known.
struct definition {
    uint32_t size, alignment;   // of a type in memory
    struct value_type argument; // what the host passes for a parameter of the type
    uint32_t constant;
    uint32_t spec_id;
    bool has_spec_id, packed;
    const word *function;
};

struct unit {
    const word *start, *end;
    uint32_t bound;
    struct definition *ids; // with a spare one for all ids that are out of bounds
    uint32_t pointer_size;
    struct spirv_visitor *visitor;
};

static uint32_t op_of(const word *instruction) { return *instruction & 0xffff; }
static uint32_t length_of(const word *instruction) { return *instruction >> 16; }

static uint32_t operand(const word *instruction, uint32_t index) {
    return index + 1 < length_of(instruction) ? instruction[index + 1] : 0;
}

static struct definition *defined(const struct unit *unit, const word *instruction,
                                  uint32_t index) {
    uint32_t id = operand(instruction, index);
    return &unit->ids[id < unit->bound ? id : unit->bound];
}

static uint64_t round_up(uint64_t size, uint32_t alignment) {
    return alignment ? (size + alignment - 1) / alignment * alignment : size;
}

static void set_type(struct definition *type, uint64_t size, uint32_t alignment,
                     enum value_kind kind) {
    type->size = size <= LARGEST_TYPE ? size : 0;
    type->alignment = alignment;
    type->argument = (struct value_type){type->size, kind};
}

static void read_struct(const struct unit *unit, const word *instruction) {
    struct definition *type = defined(unit, instruction, 0);
    uint64_t size = 0;
    uint32_t widest = 1;
    for (uint32_t index = 1; index + 1 < length_of(instruction); index++) {
        const struct definition *member = defined(unit, instruction, index);
        if (!member->size)
            return;
        uint32_t alignment = type->packed ? 1 : member->alignment;
        size = round_up(size, alignment) + member->size;
        widest = alignment > widest ? alignment : widest;
    }
    set_type(type, round_up(size, widest), widest, VALUE_STRUCT);
}

static void read_pointer(const struct unit *unit, const word *instruction) {
    struct definition *type = defined(unit, instruction, 0);
    set_type(type, unit->pointer_size, unit->pointer_size, VALUE_POINTER);
    if (operand(instruction, 1) == STORAGE_WORKGROUP) // the host passes a number of bytes
        type->argument = (struct value_type){sizeof(size_t), VALUE_NUMBER};
    if (operand(instruction, 1) == STORAGE_FUNCTION) // the host passes what it points to
        type->argument = (struct value_type){defined(unit, instruction, 2)->size, VALUE_STRUCT};
}

static void read_type(const struct unit *unit, const word *instruction) {
    struct definition *type = defined(unit, instruction, 0);
    const struct definition *element = defined(unit, instruction, 1);
    uint64_t bits = operand(instruction, 1), count = operand(instruction, 2);
    switch (op_of(instruction)) {
    case OP_TYPE_BOOL:
        return set_type(type, 1, 1, VALUE_NUMBER);
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        if (bits == 8 || bits == 16 || bits == 32 || bits == 64)
            set_type(type, bits / 8, bits / 8, VALUE_NUMBER);
        return;
    case OP_TYPE_VECTOR: {
        uint64_t size = element->size * (count == 3 ? 4 : count);
        return set_type(type, size, size, VALUE_STRUCT);
    }
    case OP_TYPE_ARRAY:
        count = defined(unit, instruction, 2)->constant;
        return set_type(type, element->size * count, element->alignment, VALUE_STRUCT);
    case OP_TYPE_STRUCT:
        return read_struct(unit, instruction);
    case OP_TYPE_IMAGE:
    case OP_TYPE_SAMPLER:
    case OP_TYPE_SAMPLED_IMAGE:
        type->argument = (struct value_type){sizeof(void *), VALUE_POINTER}; // a handle
        return;
    default:
        return read_pointer(unit, instruction);
    }
}

static void read_decoration(struct definition *target, const word *instruction) {
    if (operand(instruction, 1) == DECORATION_PACKED)
        target->packed = true;
    if (operand(instruction, 1) == DECORATION_SPEC_ID) {
        target->has_spec_id = true;
        target->spec_id = operand(instruction, 2);
    }
}

// One pass is enough: decorations come before types, and types before their uses.
static void read_instruction(struct unit *unit, const word *instruction) {
    switch (op_of(instruction)) {
    case OP_MEMORY_MODEL:
        unit->pointer_size = operand(instruction, 0) == ADDRESSING_PHYSICAL_64 ? 8 : 0;
        break;
    case OP_DECORATE:
        read_decoration(defined(unit, instruction, 0), instruction);
        break;
    case OP_GROUP_DECORATE:
        for (uint32_t index = 1; index + 1 < length_of(instruction); index++)
            defined(unit, instruction, index)->packed |= defined(unit, instruction, 0)->packed;
        break;
    case OP_TYPE_BOOL ... OP_TYPE_VECTOR:
    case OP_TYPE_IMAGE ... OP_TYPE_ARRAY:
    case OP_TYPE_STRUCT:
    case OP_TYPE_POINTER:
    case OP_TYPE_FORWARD_POINTER:
    case OP_TYPE_UNTYPED_POINTER:
        read_type(unit, instruction);
        break;
    case OP_CONSTANT:
        if (!operand(instruction, 3))
            defined(unit, instruction, 1)->constant = operand(instruction, 2);
        break;
    case OP_SPEC_CONSTANT_TRUE ... OP_SPEC_CONSTANT:
        if (defined(unit, instruction, 1)->has_spec_id)
            unit->visitor->constant(unit->visitor, defined(unit, instruction, 1)->spec_id,
                                    defined(unit, instruction, 0)->size);
        break;
    case OP_FUNCTION:
        defined(unit, instruction, 1)->function = instruction;
    }
}

static bool read_signature(const struct unit *unit, const word *function,
                           struct signature *signature) {
    signature->count = 0;
    for (const word *at = function; at < unit->end; at += length_of(at)) {
        if (op_of(at) == OP_LABEL)
            return true;
        if (op_of(at) != OP_FUNCTION_PARAMETER)
            continue;
        struct value_type type = defined(unit, at, 0)->argument;
        if (!type.size || signature->count == MAX_VALUES)
            return false;
        signature->types[signature->count++] = type;
    }
    return false;
}

static void read_kernels(const struct unit *unit) {
    struct signature signature;
    for (const word *at = unit->start; at < unit->end && op_of(at) != OP_FUNCTION;
         at += length_of(at)) {
        if (op_of(at) != OP_ENTRY_POINT || length_of(at) < 4)
            continue;
        const word *function = defined(unit, at, 1)->function;
        const char *name = (const char *)(at + 3);
        if (function && read_signature(unit, function, &signature))
            unit->visitor->kernel(unit->visitor, name, strnlen(name, (length_of(at) - 3) * 4),
                                  &signature);
    }
}

// Returns where the unit ends, or null if it is damaged. No instruction begins like a module.
static const word *read_unit(const word *header, const word *end, struct spirv_visitor *visitor) {
    struct unit unit = {header + HEADER_WORDS, .bound = header[BOUND_WORD], .visitor = visitor};
    size_t room = (unit.bound + 1ull) * sizeof *unit.ids;
    if (unit.bound > MAX_BOUND)
        return NULL;
    unit.ids = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                    -1, 0);
    if (unit.ids == MAP_FAILED)
        return NULL;
    const word *at = unit.start;
    for (; at < end && *at != MAGIC && length_of(at) && length_of(at) <= end - at;
         at += length_of(at))
        read_instruction(&unit, at);
    unit.end = at == end || *at == MAGIC ? at : NULL;
    if (unit.end)
        read_kernels(&unit);
    munmap(unit.ids, room);
    return unit.end;
}

// The software device's native binary is several modules, end to end.
static void visit_spirv(const char *bytes, size_t size, struct spirv_visitor *visitor) {
    const word *at = (const word *)bytes, *end = at + size / sizeof *at;
    while (at && end - at > HEADER_WORDS && *at == MAGIC)
        at = read_unit(at, end, visitor);
}

static bool is_within(uint64_t offset, uint64_t length, size_t size) {
    return offset <= size && length <= size - offset;
}

static void visit_binary(const char *bytes, size_t size, struct spirv_visitor *visitor) {
    Elf64_Ehdr file;
    Elf64_Shdr section;
    if (size < sizeof file || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return visit_spirv(bytes, size, visitor);
    memcpy(&file, bytes, sizeof file);
    if (file.e_ident[EI_CLASS] != ELFCLASS64 ||
        !is_within(file.e_shoff, file.e_shnum * sizeof section, size))
        return;
    for (size_t index = 0; index < file.e_shnum; index++) {
        memcpy(&section, bytes + file.e_shoff + index * sizeof section, sizeof section);
        if (section.sh_type == SHT_INTEL_SPIRV &&
            is_within(section.sh_offset, section.sh_size, size))
            return visit_spirv(bytes + section.sh_offset, section.sh_size, visitor);
    }
}

void spirv_visit(const char *module, size_t size, struct spirv_visitor *visitor) {
    if (size < SARMAG || memcmp(module, ARMAG, SARMAG) != 0)
        return visit_binary(module, size, visitor);
    for (size_t at = SARMAG; is_within(at, sizeof(struct ar_hdr), size);) {
        const char *digits = ((const struct ar_hdr *)(module + at))->ar_size;
        uint64_t length = 0;
        for (int i = 0; i < 10 && digits[i] >= '0' && digits[i] <= '9'; i++)
            length = 10 * length + digits[i] - '0';
        if (!is_within(at += sizeof(struct ar_hdr), length, size))
            return;
        visit_binary(module + at, length, visitor);
        at += length + length % 2;
    }
}
