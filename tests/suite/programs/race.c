// Fills and copies on one out-of-order list: race racy|ordered [status|noise]
// The value comes from standard input, if there is any.
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <ze_api.h>

int main(int argc, char **argv) {
    const char *mode = argc > 2 ? argv[2] : "";
    int value, *data;
    if (scanf("%d", &value) != 1)
        value = 7;
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    ze_command_list_handle_t list;
    zeInit(0);
    zeDriverGet(&one, &driver);
    zeDeviceGet(driver, &one, &device);
    zeContextCreate(driver, &(ze_context_desc_t){0}, &context);
    zeCommandListCreateImmediate(context, device, &(ze_command_queue_desc_t){0}, &list);
    zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){0}, 2 * sizeof value, 0, (void **)&data);
    data[0] = data[1] = 0;

    zeCommandListAppendMemoryFill(list, data, &value, sizeof value, sizeof value, NULL, 0, NULL);
    if (strcmp(argv[1], "ordered") == 0)
        zeCommandListAppendBarrier(list, NULL, 0, NULL);
    zeCommandListAppendMemoryCopy(list, data + 1, data, sizeof value, NULL, 0, NULL);
    zeCommandListHostSynchronize(list, UINT64_MAX);

    const int copied = data[1];
    if (strcmp(mode, "noise") == 0)
        printf("process %d, %ld ticks, at %p\n", getpid(), (long)clock(), (void *)data);
    printf("copied %d\n", copied);
    zeMemFree(context, data);
    zeCommandListDestroy(list);
    zeContextDestroy(context);
    return strcmp(mode, "status") == 0 && copied != value ? 3 : 0;
}
