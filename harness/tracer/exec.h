// Follows the workload through exec. A program whose environment lacks the tracer is given it, and
// one that may not load it is put on the roster.
#pragma once

#include "library.h"

// The recorder's folder as the environment names it, or null. It takes out of the environment what
// the tracer of the previous program put in.
const char *exec_spool(void);
// The path of the hooks for their bare name, by which a program asks that has lost its environment.
// Any other name is returned as it is.
const char *exec_locate(const char *name);
// Tells the roster that this program is traced.
void exec_arrive(void);
// To be shown each library of the workload's own namespace, before it runs.
void exec_watch(const struct library *library);
