// Keeps each distinct binary that the drivers are given, in the spool's file SIZE-DIGEST.code.
// trace/code.py reads these.
#pragma once

#include <stdint.h>

// What does not fit is left out, and the recording goes on.
void code_keep(const void *bytes, uint64_t size, uint64_t digest);
