// As an array library does: each round asks about the device, allocates, copies with an event,
// polls that, and releases both.
#include <stdbool.h>
#include <ur_api.h>

#include "timing.h"

static ur_device_handle_t device;
static ur_context_handle_t context;

static void *churn(void *taken) {
    ur_queue_handle_t queue;
    MUST(urQueueCreate(context, device, NULL, &queue));
    pthread_barrier_wait(&ready);
    double start = now();
    for (long i = 0; i < operations; i++) {
        char name[256], *data;
        ur_event_handle_t copied;
        ur_event_status_t status;
        MUST(urDeviceGetInfo(device, UR_DEVICE_INFO_NAME, sizeof name, name, NULL));
        MUST(urUSMHostAlloc(context, NULL, NULL, 128, (void **)&data));
        MUST(urEnqueueUSMMemcpy(queue, false, data + 64, data, 8, 0, NULL, &copied));
        MUST(urEventGetInfo(copied, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                            NULL));
        MUST(urEventWait(1, &copied) || urEventRelease(copied) || urUSMFree(context, data));
    }
    *(double *)taken = now() - start;
    MUST(urQueueRelease(queue));
    return NULL;
}

int main(int argc, char **argv) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    MUST(urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL));
    MUST(urPlatformGet(adapter, 1, &platform, NULL));
    MUST(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    MUST(urContextCreate(1, &device, NULL, &context));
    measure(argc, argv, churn);
    MUST(urContextRelease(context));
}
