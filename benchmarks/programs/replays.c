// A Level Zero list of copies that is submitted again and again. Usage: PROGRAM COPIES SUBMISSIONS
#include <ze_api.h>

#include "timing.h"

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static long submissions;

static void *replay(void *taken) {
    ze_context_handle_t context;
    ze_command_queue_handle_t queue;
    ze_command_list_handle_t list;
    char data[16] = {42};
    ze_command_list_desc_t in_order = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                       .flags = ZE_COMMAND_LIST_FLAG_IN_ORDER};
    MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    MUST(zeCommandQueueCreate(
        context, device, &(ze_command_queue_desc_t){ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC}, &queue));
    MUST(zeCommandListCreate(context, device, &in_order, &list));
    for (long i = 0; i < operations; i++)
        MUST(zeCommandListAppendMemoryCopy(list, data + 8, data, 8, NULL, 0, NULL));
    MUST(zeCommandListClose(list));
    double start = now();
    for (long i = 0; i < submissions; i++)
        MUST(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL) ||
             zeCommandQueueSynchronize(queue, UINT64_MAX));
    *(double *)taken = now() - start;
    MUST(zeCommandListDestroy(list) || zeCommandQueueDestroy(queue) || zeContextDestroy(context));
    return NULL;
}

int main(int argc, char **argv) {
    MUST(argc != 3 || zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver));
    MUST(zeDeviceGet(driver, &(uint32_t){1}, &device));
    submissions = atol(argv[2]);
    measure(argc - 1, argv, replay);
}
