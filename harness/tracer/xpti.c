// The tracer sits in front of XPTI's subscribers instead of being one: UR moves its calls to a
// debug stream as soon as anybody listens there, and the dispatcher costs as much as recording.
// And Intel's PTI does not subscribe if another library has.
#include "xpti.h"

#include <string.h>

#include "aside.h"
#include "calls.h"
#include "environment.h"
#include "ur.h"
#include "valgrind.h"

enum { FUNCTION_BEGIN = 28, FUNCTION_END = 29 };

struct function_with_args {
    uint32_t id;
    const char *name;
    const void *const *parameters;
    const uint32_t *result;
};

static struct {
    uint8_t (*register_stream)(const char *name);
    int32_t (*register_callback)(uint8_t stream, uint16_t type, void *callback);
    bool (*check_enabled)(uint8_t stream, uint16_t type);
    uint64_t (*unique_id)(void);
    int32_t (*notify)(uint8_t stream, uint16_t type, void *parent, void *event, uint64_t instance,
                      const void *payload);
} dispatcher;

static _Atomic int call_stream = -1, debug_stream = -1;
static atomic_bool others_listen;

static void note_environment(void *unused) {
    (void)unused;
    environment_note();
}

static uint8_t register_stream(const char *name) {
    uint8_t stream = dispatcher.register_stream(name);
    valgrind_mute();
    if (name && strcmp(name, "ur.call") == 0) {
        if (atomic_exchange(&call_stream, stream) != stream)
            aside(note_environment, NULL);
    } else if (name && strcmp(name, "ur.call.debug") == 0) {
        debug_stream = stream;
    }
    valgrind_unmute();
    return stream;
}

static int32_t register_callback(uint8_t stream, uint16_t type, void *callback) {
    others_listen = true;
    return dispatcher.register_callback(stream, type, callback);
}

static bool check_enabled(uint8_t stream, uint16_t type) {
    return stream == call_stream || (others_listen && dispatcher.check_enabled(stream, type));
}

// The dispatcher has one counter, which all threads would fight over at every call.
static uint64_t unique_id(void) {
    static _Atomic uint64_t next_range = 1ull << 62;
    static _Thread_local uint64_t next;
    if (others_listen)
        return dispatcher.unique_id();
    if ((uint32_t)next == 0)
        next = atomic_fetch_add(&next_range, 1ull << 32);
    return next++;
}

static int32_t notify(uint8_t stream, uint16_t type, void *parent, void *event, uint64_t instance,
                      const void *payload) {
    const struct function_with_args *call = payload;
    const struct target *target = NULL;
    valgrind_mute();
    if ((stream == call_stream || stream == debug_stream) &&
        (type == FUNCTION_BEGIN || type == FUNCTION_END))
        target = ur_target(call->name);
    if (target && type == FUNCTION_END)
        reported_exit(target, call->parameters, *call->result);
    valgrind_unmute();
    int32_t result =
        others_listen ? dispatcher.notify(stream, type, parent, event, instance, payload) : 0;
    valgrind_mute();
    if (target && type == FUNCTION_BEGIN)
        reported_entry(target, call->parameters, __builtin_frame_address(0));
    valgrind_unmute();
    return result;
}

void *xpti_intercept(const char *name, void *real) {
#define INTERCEPT(exported, own)                                                                   \
    if (strcmp(name, exported) == 0) {                                                             \
        dispatcher.own = real;                                                                     \
        return own;                                                                                \
    }
    INTERCEPT("xptiRegisterStream", register_stream)
    INTERCEPT("xptiRegisterCallback", register_callback)
    INTERCEPT("xptiCheckTraceEnabled", check_enabled)
    INTERCEPT("xptiGetUniqueId", unique_id)
    INTERCEPT("xptiNotifySubscribers", notify)
    return real;
}
