// The little of XPTI's ABI that UR's tracing layer uses.
#pragma once

#include <stdint.h>

enum { XPTI_FUNCTION_BEGIN = 28, XPTI_FUNCTION_END = 29 };

struct xpti_function {
    uint32_t id;
    const char *name;
    const void *const *parameters;
    const uint32_t *result;
};

typedef void xpti_callback(uint16_t type, void *parent, void *event, uint64_t instance,
                           const void *payload);
typedef uint8_t xpti_register_stream(const char *name);
typedef int32_t xpti_register_callback(uint8_t stream, uint16_t type, xpti_callback *callback);
typedef int32_t xpti_notify(uint8_t stream, uint16_t type, void *parent, void *event,
                            uint64_t instance, const void *payload);
