// Small copies through UR, each of which makes one Level Zero call.
#include <stdbool.h>
#include <ur_api.h>

#include "timing.h"

static ur_device_handle_t device;
static ur_context_handle_t context;

static void *copy(void *taken) {
    ur_queue_handle_t queue;
    char *data;
    MUST(urQueueCreate(context, device, NULL, &queue));
    MUST(urUSMHostAlloc(context, NULL, NULL, 4096, (void **)&data));
    data[0] = 42;
    pthread_barrier_wait(&ready);
    double start = now();
    for (long i = 0; i < operations; i++)
        MUST(urEnqueueUSMMemcpy(queue, false, data + 64, data, 8, 0, NULL, NULL));
    *(double *)taken = now() - start;
    MUST(urQueueFinish(queue) || data[64] != 42);
    MUST(urUSMFree(context, data) || urQueueRelease(queue));
    return NULL;
}

int main(int argc, char **argv) {
    ur_adapter_handle_t adapters[8];
    ur_platform_handle_t platform = NULL;
    uint32_t count;
    MUST(urLoaderInit(0, NULL) || urAdapterGet(8, adapters, &count));
    for (uint32_t i = 0; i < count && !platform; i++)
        urPlatformGet(adapters[i], 1, &platform, NULL);
    MUST(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    MUST(urContextCreate(1, &device, NULL, &context));
    measure(argc, argv, copy);
    MUST(urContextRelease(context));
}
