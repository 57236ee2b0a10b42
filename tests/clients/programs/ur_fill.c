// Fills device memory through libur_loader and reads it back.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <ur_api.h>

#define CHECK(call) check((call) == UR_RESULT_SUCCESS, #call)

static void check(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

int main(void) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &adapter, NULL));
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(urContextCreate(1, &device, NULL, &context));
    CHECK(urQueueCreate(context, device, NULL, &queue));

    int pattern = 42, result[64] = {0};
    void *memory;
    CHECK(urUSMDeviceAlloc(context, device, NULL, NULL, sizeof result, &memory));
    CHECK(urEnqueueUSMFill(queue, memory, sizeof pattern, &pattern, sizeof result, 0, NULL, NULL));
    CHECK(urEnqueueUSMMemcpy(queue, true, result, memory, sizeof result, 0, NULL, NULL));
    printf("read %d and %d\n", result[0], result[63]);

    CHECK(urUSMFree(context, memory));
    CHECK(urQueueRelease(queue));
    CHECK(urContextRelease(context));
    CHECK(urAdapterRelease(adapter));
    CHECK(urLoaderTearDown());
}
