// `edited_copies COPIES EDITS`: copies of eight sizes in turn, of which EDITS, spread evenly, are
// left out, resized or followed by a flush or a finish.
#include <stdbool.h>
#include <stdlib.h>
#include <ur_api.h>

#include "timing.h"

int main(int argc, char **argv) {
    MUST(argc != 3);
    long copies = atol(argv[1]), edits = atol(argv[2]);
    ur_adapter_handle_t adapters[8];
    ur_platform_handle_t platform = NULL;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    uint32_t count;
    char *data;
    MUST(urLoaderInit(0, NULL) || urAdapterGet(8, adapters, &count));
    for (uint32_t i = 0; i < count && !platform; i++)
        urPlatformGet(adapters[i], 1, &platform, NULL);
    MUST(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    MUST(urContextCreate(1, &device, NULL, &context));
    MUST(urQueueCreate(context, device, NULL, &queue));
    MUST(urUSMHostAlloc(context, NULL, NULL, copies + 256, (void **)&data));
    for (long i = 0, made = 0; i < copies; i++) {
        enum { DROP, RESIZE, FLUSH, FINISH, NONE } edit = NONE;
        if (made < edits && i == (2 * made + 1) * copies / (2 * edits))
            edit = made++ % NONE;
        size_t size = edit == RESIZE ? 100 : 8 + i % 8;
        if (edit != DROP)
            MUST(urEnqueueUSMMemcpy(queue, false, data + 128 + i, data, size, 0, NULL, NULL));
        if (edit == FLUSH)
            MUST(urQueueFlush(queue));
        if (edit == FINISH)
            MUST(urQueueFinish(queue));
    }
    MUST(urQueueFinish(queue) || urUSMFree(context, data) || urQueueRelease(queue));
    MUST(urContextRelease(context));
}
