// The part of the tracer that the workload can see. The rest lives in a link namespace of its
// own, and replaces the two empty functions here when this library is loaded.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "xpti.h"

#define EXPORT __attribute__((visibility("default")))
// Weak, so that the compiler cannot assume that the body here is the one that runs.
#define HOOK EXPORT __attribute__((weak))

HOOK void callproof_mark_region(const char *name, int begins) { (void)name, (void)begins; }

HOOK void callproof_subscribed(uint8_t stream, uint8_t debug_stream) {
    (void)stream, (void)debug_stream;
    fputs("callproof: the tracer did not take hold in this process, so its calls are not being "
          "recorded. Is LD_AUDIT still set?\n",
          stderr);
}

static void ignore(uint16_t type, void *parent, void *event, uint64_t instance, const void *data) {
    (void)type, (void)parent, (void)event, (void)instance, (void)data;
}

// UR reports its calls only while somebody subscribes to them.
EXPORT void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *name) {
    (void)major, (void)minor, (void)version;
    Dl_info caller;
    if (strcmp(name, "ur.call") != 0 || !dladdr(__builtin_return_address(0), &caller))
        return;
    void *dispatcher = dlopen(caller.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    if (!dispatcher)
        return;
    xpti_register_stream *register_stream = dlsym(dispatcher, "xptiRegisterStream");
    xpti_register_callback *register_callback = dlsym(dispatcher, "xptiRegisterCallback");
    if (!register_stream || !register_callback)
        return;
    uint8_t stream = register_stream(name);
    register_callback(stream, XPTI_FUNCTION_BEGIN, ignore);
    register_callback(stream, XPTI_FUNCTION_END, ignore);
    callproof_subscribed(stream, register_stream("ur.call.debug"));
}

EXPORT void xptiTraceFinish(const char *name) { (void)name; }
