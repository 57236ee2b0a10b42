// Reads from a module what the calls do not tell: the sizes of its kernels' arguments and of its
// specialization constants. Nothing in the module is trusted.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_VALUES = 2048 };

// trace/values.py has these too.
enum value_kind { VALUE_NUMBER, VALUE_POINTER, VALUE_STRUCT };

struct value_type {
    uint32_t size;
    uint32_t kind;
};

// The types of the values that an array of pointers leads to.
struct signature {
    uint64_t count;
    struct value_type types[MAX_VALUES];
};

struct spirv_visitor {
    // Only for a kernel of which every argument's size is known.
    void (*kernel)(struct spirv_visitor *, const char *name, size_t length,
                   const struct signature *);
    void (*constant)(struct spirv_visitor *, uint32_t id, uint32_t size);
};

// `module` is SPIR-V, one of Intel's ELF binaries with SPIR-V in it, or an archive of those.
void spirv_visit(const char *module, size_t size, struct spirv_visitor *visitor);
