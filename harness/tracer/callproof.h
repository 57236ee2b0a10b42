/* Marks named regions for callproof, from C or C++. Header-only: there is nothing to link
 * (before glibc 2.34, -ldl), and outside `callproof record` the marks do nothing. */
#ifndef CALLPROOF_H
#define CALLPROOF_H

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static inline void callproof_mark_(const char *name, int begins) {
    static void *found;
    static int missing;
    void *symbol = __atomic_load_n(&found, __ATOMIC_ACQUIRE);
    void (*mark)(const char *, int);
    if (__atomic_load_n(&missing, __ATOMIC_RELAXED))
        return;
    if (!symbol) {
        /* Where the environment was cleared, the tracer answers to the bare name. */
        const char *path = getenv("CALLPROOF_HOOKS");
        void *hooks = dlopen(path ? path : "libcallproof_hooks.so", RTLD_NOW);
        if (!hooks || !(symbol = dlsym(hooks, "callproof_mark_region"))) {
            (void)dlerror();
            __atomic_store_n(&missing, 1, __ATOMIC_RELAXED);
            return;
        }
        __atomic_store_n(&found, symbol, __ATOMIC_RELEASE);
    }
    memcpy(&mark, &symbol, sizeof mark);
    mark(name, begins);
}

static inline void callproof_region_begin(const char *name) { callproof_mark_(name, 1); }
static inline void callproof_region_end(const char *name) { callproof_mark_(name, 0); }

#ifdef __cplusplus
#include <string>

namespace callproof {

/* A region that ends with its scope. */
class region {
public:
    explicit region(const std::string &name) : name_(name) { callproof_region_begin(name.c_str()); }
    ~region() { callproof_region_end(name_.c_str()); }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

private:
    std::string name_;
};

} // namespace callproof
#endif

#endif
