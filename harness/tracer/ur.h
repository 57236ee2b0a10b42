// UR calls cross no library boundary, so they are taken from what its tracing layer tells XPTI.
#pragma once

#include "xpti.h"

// What to put in the place of the export `name` of XPTI's dispatcher; `real` if nothing.
void *ur_intercept(const char *name, void *real);

// The subscriber in hooks.c says which two streams carry UR's calls.
void ur_subscribed(uint8_t stream, uint8_t debug_stream);
