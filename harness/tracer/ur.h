// Works out which release of UR a reported call comes from, and so how to record it.
#pragma once

#include "targets.h"

// `name` is the very pointer that UR reported. Null if the tracer has run out of room.
const struct target *ur_target(const char *name);
