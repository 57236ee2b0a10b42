// What part a library plays in the stack. Its exports tell, because wheels rename their libraries.
#pragma once

#include "library.h"

enum role {
    ZE_DRIVER = 1 << 0,
    CL_DRIVER = 1 << 1,
    ZE_LOADER = 1 << 2,
    CL_LOADER = 1 << 3,
    ZE_LAYER = 1 << 4,
    UR_PART = 1 << 5, // the loader, an adapter, a layer, or SYCL
    XPTI_DISPATCHER = 1 << 6,
    HOOKS = 1 << 7,
    LIBC = 1 << 8,
};

unsigned roles_of(const struct library *library);

// Whether UR's loader is linked into this library or program, which then exports nothing of it.
bool embeds_ur(const struct link_map *map);
