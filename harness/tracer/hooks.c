// The part of the tracer that the workload can see. The rest lives in a link namespace of its
// own, and replaces the two hooks here when this library is loaded.
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
// Weak, so that the compiler cannot assume that the body here is the one that runs.
#define HOOK EXPORT __attribute__((weak))

HOOK void callproof_mark_region(const char *name, int begins) { (void)name, (void)begins; }

HOOK void callproof_confirm(void) {
    fputs("callproof: the tracer did not take hold in this process, so its calls are not being "
          "recorded. Is LD_AUDIT still set?\n",
          stderr);
}

// XPTI switches itself on only if it has a subscriber, which is any library with these two.
EXPORT void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *stream) {
    (void)major, (void)minor, (void)version;
    if (strcmp(stream, "ur.call") == 0)
        callproof_confirm();
}

EXPORT void xptiTraceFinish(const char *stream) { (void)stream; }
