// Makes four fills, and prints what each returned and wrote. With `fork`, it first makes one that
// must not reach the driver, and a child makes the four too.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ze_api.h>

static void fill(void) {
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    ze_command_list_handle_t list;
    int *data;
    zeInit(0);
    zeDriverGet(&one, &driver);
    zeDeviceGet(driver, &one, &device);
    zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);
    ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    zeCommandListCreateImmediate(context, device, &queue, &list);
    ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    zeMemAllocHost(context, &host, 4 * sizeof *data, 0, (void **)&data);

    for (int value = 1; value <= 4; value++) {
        int *target = &data[value - 1];
        *target = 0;
        ze_result_t result = zeCommandListAppendMemoryFill(list, target, &value, 4, 4, 0, 0, 0);
        zeCommandListHostSynchronize(list, UINT64_MAX);
        printf("%x:%d ", result, *target);
    }
    puts("");
    fflush(stdout);
    zeMemFree(context, data);
    zeCommandListDestroy(list);
    zeContextDestroy(context);
}

int main(int count, char **words) {
    if (count > 1) {
        zeCommandListAppendMemoryFill(0, 0, 0, 0, 0, 0, 0, 0);
        if (fork())
            wait(NULL);
    }
    fill();
}
