// Level Zero copies with a signal event and a wait list. With -DLTTNG, each call goes through a
// wrapper with an entry and an exit tracepoint of the same fields, which is how THAPI records.
// Usage: appends OPERATIONS THREADS stack|heap|main|static|mapped: where the wait list lies.
#include <string.h>
#include <sys/mman.h>
#include <ze_api.h>

#include "timing.h"

#ifdef LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracepoints.h"

static ze_result_t append(ze_command_list_handle_t list, void *to, const void *from, size_t size,
                          ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
    lttng_ust_tracepoint(peer, entry, list, to, from, size, signal, count, (uint64_t *)waits);
    ze_result_t result = zeCommandListAppendMemoryCopy(list, to, from, size, signal, count, waits);
    lttng_ust_tracepoint(peer, exit, result);
    return result;
}
#elif defined(LOCK_FREE)
// The software device has one lock, which would hide how the tracer scales. It refuses external
// semaphores without taking it.
#define append(list, to, from, size, ...)                                                          \
    (zeCommandListAppendSignalExternalSemaphoreExt(list, 0, NULL, NULL, __VA_ARGS__) !=            \
     ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
#else
#define append zeCommandListAppendMemoryCopy
#endif

static ze_driver_handle_t driver;
static ze_device_handle_t device;

static const char *place;
static ze_event_handle_t *on_main_heap;

static ze_event_handle_t *placed(ze_event_handle_t *on_stack) {
    static ze_event_handle_t in_program;
    if (!strcmp(place, "heap"))
        return malloc(sizeof *on_stack);
    if (!strcmp(place, "main"))
        return on_main_heap;
    if (!strcmp(place, "mapped"))
        return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return strcmp(place, "static") ? on_stack : &in_program;
}

static void *copy(void *taken) {
    ze_context_handle_t context;
    ze_command_list_handle_t list;
    ze_event_pool_handle_t pool;
    ze_event_handle_t done, before;
    char data[128] = {42};
    MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    MUST(zeCommandListCreateImmediate(
        context, device, &(ze_command_queue_desc_t){ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC}, &list));
    MUST(zeEventPoolCreate(context,
                           &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 2},
                           0, NULL, &pool));
    MUST(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, .index = 0}, &done));
    MUST(
        zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, .index = 1}, &before));
    MUST(zeEventHostSignal(before));
    ze_event_handle_t *waits = placed(&before);
    *waits = before;
    pthread_barrier_wait(&ready);
    double start = now();
    for (long i = 0; i < operations; i++)
        MUST(append(list, data + 64, data, 8, done, 1, waits));
    *(double *)taken = now() - start;
    return NULL;
}

static int argument_count;

static void *measure_copies(void *arguments) {
    measure(argument_count, arguments, copy);
    return NULL;
}

int main(int argc, char **argv) {
    place = argc > 3 ? argv[3] : "heap";
    on_main_heap = malloc(sizeof *on_main_heap);
    MUST(zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver));
    MUST(zeDeviceGet(driver, &(uint32_t){1}, &device));
    // Not on the first thread, whose heap is unlike the others'.
    pthread_t worker;
    argument_count = argc;
    MUST(pthread_create(&worker, NULL, measure_copies, argv) || pthread_join(worker, NULL));
}
