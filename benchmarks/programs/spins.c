// Polls an event that nothing signals, for ever. It first prints its pid.
#include <stdio.h>
#include <unistd.h>
#include <ze_api.h>

int main(void) {
    ze_driver_handle_t driver;
    ze_context_handle_t context;
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    ze_event_pool_desc_t one = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE, .count = 1};
    if (zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver) ||
        zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context) ||
        zeEventPoolCreate(context, &one, 0, NULL, &pool) ||
        zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event))
        return 1;
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while (zeEventQueryStatus(event) == ZE_RESULT_NOT_READY)
        ;
}
