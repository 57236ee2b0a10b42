// Reads a copy's target without waiting, unless it has an argument.
#include <ze_api.h>

int main(int argc, char **argv) {
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    ze_command_list_handle_t list;
    zeInit(0);
    zeDriverGet(&one, &driver);
    zeDeviceGet(driver, &one, &device);
    zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);
    const ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    zeCommandListCreateImmediate(context, device, &queue, &list);

    const ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    uint32_t *result;
    zeMemAllocHost(context, &host, sizeof one, 0, (void **)&result);
    zeCommandListAppendMemoryCopy(list, result, &one, sizeof one, NULL, 0, NULL);
    if (argc > 1)
        zeCommandListHostSynchronize(list, UINT64_MAX);
    return *result != 1; // the access
}
