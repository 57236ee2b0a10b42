// Short-lived Level Zero events, each made from a struct with another index than the one before.
#include <ze_api.h>

#include "timing.h"

enum { SLOTS = 4096 };

static ze_context_handle_t context;

static void *churn(void *taken) {
    ze_event_pool_handle_t pool;
    ze_event_pool_desc_t slots = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = SLOTS};
    MUST(zeEventPoolCreate(context, &slots, 0, NULL, &pool));
    pthread_barrier_wait(&ready);
    double start = now();
    for (long i = 0; i < operations; i++) {
        ze_event_handle_t event;
        ze_event_desc_t wanted = {ZE_STRUCTURE_TYPE_EVENT_DESC, .index = i % SLOTS,
                                  .signal = ZE_EVENT_SCOPE_FLAG_HOST};
        MUST(zeEventCreate(pool, &wanted, &event));
        if (i % 2)
            MUST(zeEventHostSignal(event) || zeEventHostReset(event));
        else
            MUST(zeEventHostReset(event) || zeEventHostSignal(event));
        MUST(zeEventDestroy(event));
    }
    *(double *)taken = now() - start;
    MUST(zeEventPoolDestroy(pool));
    return NULL;
}

int main(int argc, char **argv) {
    ze_driver_handle_t driver;
    MUST(zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver));
    MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    measure(argc, argv, churn);
    MUST(zeContextDestroy(context));
}
