// Asks UR about an event many times, and UR asks the driver.
#include <stdbool.h>
#include <ur_api.h>

int main(void) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    ur_event_handle_t event;
    char *data;
    bool failed = urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL) ||
                  urPlatformGet(adapter, 1, &platform, NULL) ||
                  urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL) ||
                  urContextCreate(1, &device, NULL, &context) ||
                  urQueueCreate(context, device, NULL, &queue) ||
                  urUSMHostAlloc(context, NULL, NULL, 16, (void **)&data) ||
                  urEnqueueUSMMemcpy(queue, true, data + 8, data, 8, 0, NULL, &event);
    ur_event_status_t status;
    for (int i = 0; i < 3000 && !failed; i++)
        failed = urEventGetInfo(event, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS, sizeof status,
                                &status, NULL);
    return failed;
}
