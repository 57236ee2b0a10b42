// Keeps the workload's heap where it would be without the tracer.
//
// If an audit library has la_symbind, the dynamic linker of glibc 2.36 calls calloc before it has
// told libc that it is the process's first. malloc then gives up on brk for good, and takes
// mappings that it never returns. So the tracer tells libc just before that.
#pragma once

#include "library.h"

void early_init_watch_libc(const struct library *libc);
// For each symbol that is looked up. The dynamic linker asks for calloc once libc is relocated.
void early_init_notice_lookup(const char *name);
// The program's libraries are loaded, and its code is about to run.
void early_init_too_late(void);
