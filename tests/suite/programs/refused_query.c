#include <stdbool.h>

#include <ur_api.h>

int main(void) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    size_t size;
    if (urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL) ||
        urPlatformGet(adapter, 1, &platform, NULL))
        return 1;
    return urPlatformGetInfo(platform, (ur_platform_info_t)9999, 0, NULL, &size) ? 0 : 1;
}
