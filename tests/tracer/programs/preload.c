// A user's own interposer.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#include <ze_api.h>

ze_result_t zeContextDestroy(ze_context_handle_t context) {
    fputs("interposed\n", stderr);
    return ((__typeof__(zeContextDestroy) *)dlsym(RTLD_NEXT, "zeContextDestroy"))(context);
}
