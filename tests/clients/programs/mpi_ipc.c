// Rank 0 owns a buffer and two events. Rank 1 opens them, waits on its device for rank 0's fill,
// and copies the first half over the second. With an argument, rank 0 frees the buffer too early.
#include <stdio.h>
#include <ze_api.h>

// MPICH's stable binary interface. Its header would need a Fortran compiler installed.
enum { MPI_COMM_WORLD = 0x44000000, MPI_BYTE = 0x4c00010d };
int MPI_Init(int *, char ***), MPI_Comm_rank(int, int *), MPI_Bcast(void *, int, int, int, int),
    MPI_Barrier(int), MPI_Finalize(void);

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (call) {                                                                                \
            fprintf(stderr, "%s failed\n", #call);                                                 \
            return MPI_Finalize(), 1;                                                              \
        }                                                                                          \
    } while (0)

enum { HALF = 1024, FILLED = 0, COPIED = 1 };

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    ze_command_list_handle_t list;
    const ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .flags = ZE_COMMAND_QUEUE_FLAG_IN_ORDER,
                                           .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    CHECK(zeInit(0) || zeDriverGet(&one, &driver) || zeDeviceGet(driver, &one, &device));
    CHECK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    CHECK(zeCommandListCreateImmediate(context, device, &queue, &list));

    int *buffer;
    ze_event_pool_handle_t pool;
    struct {
        ze_ipc_mem_handle_t memory;
        ze_ipc_event_pool_handle_t events;
    } handles;
    if (rank == 0) {
        const ze_device_mem_alloc_desc_t memory = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
        const ze_event_pool_desc_t events = {
            ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
            .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_IPC, .count = 2};
        CHECK(
            zeMemAllocDevice(context, &memory, sizeof(int[2 * HALF]), 0, device, (void *)&buffer));
        CHECK(zeMemGetIpcHandle(context, buffer, &handles.memory));
        CHECK(zeEventPoolCreate(context, &events, 1, &device, &pool));
        CHECK(zeEventPoolGetIpcHandle(pool, &handles.events));
        if (argc > 1)
            CHECK(zeMemFree(context, buffer));
    }
    MPI_Bcast(&handles, sizeof handles, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 0 && argc > 1)
        return MPI_Finalize();
    if (rank == 1) {
        CHECK(zeMemOpenIpcHandle(context, device, handles.memory, 0, (void *)&buffer));
        CHECK(zeEventPoolOpenIpcHandle(context, handles.events, &pool));
    }
    ze_event_handle_t events[2];
    for (uint32_t i = 0; i < 2; i++) {
        const ze_event_desc_t event = {ZE_STRUCTURE_TYPE_EVENT_DESC, .index = i,
                                       .signal = ZE_EVENT_SCOPE_FLAG_HOST};
        CHECK(zeEventCreate(pool, &event, &events[i]));
    }
    MPI_Barrier(MPI_COMM_WORLD);

    const size_t half = sizeof(int[HALF]);
    if (rank == 1)
        CHECK(zeCommandListAppendMemoryCopy(list, buffer + HALF, buffer, half, events[COPIED], 1,
                                            &events[FILLED]));
    MPI_Barrier(MPI_COMM_WORLD); // so that the wait comes before its signal
    if (rank == 0) {
        int value = 42, last = 0;
        CHECK(zeCommandListAppendMemoryFill(list, buffer, &value, sizeof value, half,
                                            events[FILLED], 0, NULL));
        CHECK(zeCommandListAppendMemoryCopy(list, &last, buffer + 2 * HALF - 1, sizeof last, NULL,
                                            1, &events[COPIED]));
        CHECK(zeCommandListHostSynchronize(list, UINT64_MAX));
        printf("%d\n", last);
    }
    MPI_Barrier(MPI_COMM_WORLD); // rank 1 makes no call of the driver meanwhile

    CHECK(zeCommandListHostSynchronize(list, UINT64_MAX) || zeCommandListDestroy(list));
    CHECK(zeEventDestroy(events[FILLED]) || zeEventDestroy(events[COPIED]));
    if (rank == 1) {
        CHECK(zeMemCloseIpcHandle(context, buffer) || zeEventPoolCloseIpcHandle(pool));
    } else {
        CHECK(zeMemPutIpcHandle(context, handles.memory) || zeMemFree(context, buffer));
        CHECK(zeEventPoolPutIpcHandle(context, handles.events) || zeEventPoolDestroy(pool));
    }
    CHECK(zeContextDestroy(context));
    return MPI_Finalize();
}
