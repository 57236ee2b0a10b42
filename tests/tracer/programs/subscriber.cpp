// A user's own XPTI subscriber: prints the name of each UR call on the stream STREAM.
#include <cstdio>
#include <cstring>

#include <xpti/xpti_trace_framework.h>

static void print(uint16_t, xpti::trace_event_data_t *, xpti::trace_event_data_t *, uint64_t,
                  const void *call) {
    std::fprintf(stderr, "subscriber: %s\n",
                 static_cast<const xpti::function_with_args_t *>(call)->function_name);
}

extern "C" void xptiTraceInit(unsigned, unsigned, const char *, const char *stream) {
    auto begin = static_cast<uint16_t>(xpti::trace_point_type_t::function_with_args_begin);
    if (std::strcmp(stream, STREAM) == 0)
        xptiRegisterCallback(xptiRegisterStream(stream), begin, print);
}

extern "C" void xptiTraceFinish(const char *) {}
