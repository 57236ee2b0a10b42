// Makes an executable of UR's loader, as static linking would: `ld.so --preload THIS LOADER`.
// This constructor does the work of the `main` that the loader lacks.
#include <link.h>
#include <stdbool.h>
#include <unistd.h>

#include <ur_api.h>

static void run_constructors(const struct link_map *program) {
    void (**constructors)(void) = NULL;
    size_t count = 0;
    for (const ElfW(Dyn) *entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_INIT_ARRAY)
            constructors = (void *)(program->l_addr + entry->d_un.d_ptr);
        else if (entry->d_tag == DT_INIT_ARRAYSZ)
            count = entry->d_un.d_val / sizeof *constructors;
    }
    for (size_t i = 0; i < count; i++)
        constructors[i]();
}

__attribute__((constructor)) static void run(void) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    run_constructors(_r_debug.r_map);
    _exit(urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL) ||
          urPlatformGet(adapter, 1, &platform, NULL));
}
