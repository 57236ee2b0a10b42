// --inject: chosen calls fail without reaching the driver.
#pragma once

#include "targets.h"

// "injected" in ASCII: the last word of such a call's exit.
static const uint64_t INJECTED = 0x64657463656a6e69;

// Counts a call. Returns the result that it is to have, or 0 if it is to go to the driver.
uint32_t injected_result(const struct target *target);

// What a function returns when it fails with `result`. OpenCL's `errcode_ret` is written too.
uint64_t fail_call(const struct function *function, const uint64_t *arguments, uint32_t result);
