// Reaches the Level Zero loader in the way that the test builds it for: linked, or with OPEN
// defined, opened by the name or path in argv[1].
#include <dlfcn.h>
#include <stdio.h>

#include <ze_api.h>

#ifdef OPEN
static void *loader;
#define CALL(function) ((__typeof__(function) *)dlsym(loader, #function))
#else
#define CALL(function) function
#endif

int main(int argc, char **argv) {
    (void)argc, (void)argv;
#ifdef OPEN
    loader = dlopen(argv[1], RTLD_LAZY);
#endif
    uint32_t count = 1;
    ze_driver_handle_t driver;
    ze_context_handle_t context;
    ze_context_desc_t description = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    // A function whose address is taken is bound in another way than one that is only called.
    __typeof__(zeContextDestroy) *volatile destroy = CALL(zeContextDestroy);
    if (CALL(zeInit)(0) || CALL(zeDriverGet)(&count, &driver) ||
        CALL(zeContextCreate)(driver, &description, &context) || destroy(context))
        return 1;
    printf("%zu\n", (size_t)context);
}
