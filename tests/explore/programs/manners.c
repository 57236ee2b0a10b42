// Meets a failed fill in each manner that is named on the command line, then prints the sum.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ze_api.h>

static ze_context_handle_t context;
static ze_command_list_handle_t list;
static ze_event_pool_handle_t pool;
static int *data, *next;

static ze_result_t fill(ze_event_handle_t signal) {
    static const int one = 1;
    return zeCommandListAppendMemoryFill(list, next, &one, sizeof one, sizeof one, signal, 0, 0);
}

static ze_event_handle_t new_event(void) {
    ze_event_handle_t event;
    zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event);
    return event;
}

static void exits(void) {
    if (fill(NULL))
        exit(3);
}

static void aborts(void) {
    if (fill(NULL))
        abort();
}

static void retries(void) {
    if (fill(NULL) && puts("trying again") && fill(NULL))
        exit(3);
}

static void admits(void) {
    if (fill(NULL) && puts("gave up: ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"))
        exit(0);
}

static void ignores(void) { fill(NULL); }

static void loops(void) {
    for (int i = 0; i < 3; i++)
        exits();
}

static void crashes(void) { *(fill(NULL) ? (volatile int *)NULL : &(volatile int){0}) = 1; }

static void corrupts(void) {
    void *volatile block = malloc(8);
    if (fill(NULL))
        free(block);
    free(block);
}

static void hangs(void) {
    ze_event_handle_t event = new_event();
    fill(event);
    zeEventHostSynchronize(event, UINT64_MAX);
    zeEventDestroy(event);
}

static void wait_in_vain(void) {
    ze_event_handle_t event = new_event();
    zeEventHostSynchronize(event, 1);
    zeEventDestroy(event);
}

// It breaks a rule whatever happens.
static void blunders(void) {
    exits();
    wait_in_vain();
}

// It breaks the same rule in another place, but only after a failure.
static void stumbles(void) {
    ze_event_handle_t event = new_event();
    if (fill(event) && zeEventHostSynchronize(event, 1))
        exits();
    zeCommandListHostSynchronize(list, UINT64_MAX);
    zeEventDestroy(event);
}

// Its output differs from run to run.
static void varies(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("at %ld ns\n", now.tv_nsec);
    retries();
}

// It fills only in the first run.
static void tires(void) {
    FILE *first = fopen("has-run", "wx");
    if (first)
        exits();
    *next = 1;
}

#define MANNER(name) {#name, name}
static const struct {
    const char *name;
    void (*meet)(void);
} manners[] = {MANNER(exits),   MANNER(aborts),   MANNER(retries),  MANNER(admits),
               MANNER(ignores), MANNER(loops),    MANNER(crashes),  MANNER(corrupts),
               MANNER(hangs),   MANNER(blunders), MANNER(stumbles), MANNER(varies),
               MANNER(tires)};

int main(int count, char **words) {
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    zeInit(0);
    zeDriverGet(&one, &driver);
    zeDeviceGet(driver, &one, &device);
    zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);
    ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    zeCommandListCreateImmediate(context, device, &queue, &list);
    ze_event_pool_desc_t events = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 1,
                                   .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE};
    zeEventPoolCreate(context, &events, 0, NULL, &pool);
    ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    zeMemAllocHost(context, &host, count * sizeof *data, 0, (void **)&data);

    int sum = 0;
    for (int i = 1; i < count; i++) {
        *(next = &data[i]) = 0;
        for (size_t m = 0; m < sizeof manners / sizeof *manners; m++)
            if (!strcmp(manners[m].name, words[i]))
                manners[m].meet();
        zeCommandListHostSynchronize(list, UINT64_MAX);
        sum += *next;
    }
    printf("sum %d\n", sum);
    zeMemFree(context, data);
    zeEventPoolDestroy(pool);
    zeCommandListDestroy(list);
    zeContextDestroy(context);
}
