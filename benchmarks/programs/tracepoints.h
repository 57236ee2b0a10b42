// LTTng-UST reads this file several times, so it has no ordinary include guard.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER peer
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints.h"

#if !defined(TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TRACEPOINTS_H
#include <lttng/tracepoint.h>

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(peer, entry,
    LTTNG_UST_TP_ARGS(void *, list, void *, to, const void *, from, size_t, size, void *, signal,
                      uint32_t, count, uint64_t *, waits),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer_hex(uintptr_t, list, (uintptr_t)list)
        lttng_ust_field_integer_hex(uintptr_t, to, (uintptr_t)to)
        lttng_ust_field_integer_hex(uintptr_t, from, (uintptr_t)from)
        lttng_ust_field_integer(size_t, size, size)
        lttng_ust_field_integer_hex(uintptr_t, signal, (uintptr_t)signal)
        lttng_ust_field_integer(uint32_t, count, count)
        lttng_ust_field_integer_hex(uintptr_t, waits, (uintptr_t)waits)
        lttng_ust_field_sequence_hex(uint64_t, events, waits, uint32_t, count)))

LTTNG_UST_TRACEPOINT_EVENT(peer, exit,
    LTTNG_UST_TP_ARGS(int32_t, result),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int32_t, result, result)))
// clang-format on
#endif

#include <lttng/tracepoint-event.h>
