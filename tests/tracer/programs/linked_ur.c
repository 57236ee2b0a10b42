#include <stdbool.h>
#include <stdio.h>

#include <ur_api.h>

int main(void) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    if (urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL) ||
        urPlatformGet(adapter, 1, &platform, NULL) || urAdapterRelease(adapter))
        return 1;
    printf("%zu\n", (size_t)platform);
    return urLoaderTearDown();
}
