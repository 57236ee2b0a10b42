// Fills memory with the number on standard input, or 42, and prints what a copy of it reads.
// With the argument "race" nothing orders the two. With a number, that is the exit status.
//
// RUN: echo 7 | %{run} %fill | filecheck %s
// CHECK: read 7
// CHECK-NOT: passed
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ur_api.h>

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "0";
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_queue_handle_t first, second;
    urLoaderInit(0, NULL);
    urAdapterGet(1, &adapter, NULL);
    urPlatformGet(adapter, 1, &platform, NULL);
    urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL);
    urContextCreate(1, &device, NULL, &context);
    urQueueCreate(context, device, NULL, &first);
    urQueueCreate(context, device, NULL, &second);

    int pattern, result = 0;
    if (scanf("%d", &pattern) != 1)
        pattern = 42;
    void *memory;
    urUSMDeviceAlloc(context, device, NULL, NULL, sizeof result, &memory);
    // CALLPROOF: expect:
    // CALLPROOF:   - name: the fill is finished before the copy
    // CALLPROOF:     sequence:
    // CALLPROOF:       - {call: urEnqueueUSMFill, args: {hQueue: $queue}}
    urEnqueueUSMFill(first, memory, sizeof pattern, &pattern, sizeof result, 0, NULL, NULL);
    if (strcmp(mode, "race") != 0)
        urQueueFinish(first); // CALLPROOF:       - {call: urQueueFinish, args: {hQueue: $queue}}
    // CALLPROOF:       - urEnqueueUSMMemcpy
    urEnqueueUSMMemcpy(second, true, &result, memory, sizeof result, 0, NULL, NULL);
    urQueueFinish(first);
    printf("read %d\n", result);
    fputs("done\n", stderr);

    urUSMFree(context, memory);
    urQueueRelease(first);
    urQueueRelease(second);
    urContextRelease(context);
    urAdapterRelease(adapter);
    urLoaderTearDown();
    return atoi(mode);
}
