// Level Zero takes a launch's arguments, and a module's specialization constants, as pointers
// without sizes. The sizes are in the module, so the tracer watches modules and kernels being made.
// It does so even if a filter leaves those calls out.
#pragma once

#include <stdbool.h>

#include "plan.h"
#include "spirv.h"

// Before a call that creates a module. Returns a number for the module.
uint64_t signatures_read(const uint64_t *arguments);
// After a call that has created a module, or a kernel.
void signatures_bind(enum creation creation, const uint64_t *arguments, uint64_t module);

// Of a kernel's handle, or of the array of constants of a module that is being created. It has only
// `count` types. Null if it is not known.
const struct signature *signature_of(uint64_t key);
