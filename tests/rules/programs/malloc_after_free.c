// Frees more than the device keeps back, and copies from malloc's memory: from a block at the first
// address of a freed allocation, if malloc has one. With an argument, from a freed allocation.
#include <malloc.h>
#include <stdint.h>
#include <ze_api.h>

enum { ALLOCATIONS = 400, TRIES = 1000000, PAGE = 1 << 16 };

static void *freed[ALLOCATIONS];

static void *from_malloc(void) {
    void *block = NULL;
    for (int n = 0; n < TRIES; n++) {
        block = malloc(n % 2 ? 24 : 40);
        for (int i = 0; i < ALLOCATIONS && (uintptr_t)block % PAGE == 0; i++)
            if (block == freed[i])
                return block;
    }
    return block;
}

int main(int argc, char **argv) {
    mallopt(M_MMAP_THRESHOLD, 32 << 20); // where a long run takes it
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    zeInit(0);
    zeDriverGet(&one, &driver);
    zeDeviceGet(driver, &one, &device);
    zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);

    const ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *target;
    zeMemAllocHost(context, &host, 16, 0, &target);
    for (int i = 0; i < ALLOCATIONS; i++)
        zeMemAllocHost(context, &host, 20000, 0, &freed[i]);
    for (int i = 0; i < ALLOCATIONS; i++)
        zeMemFree(context, freed[i]);

    const ze_command_list_desc_t regular = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    ze_command_list_handle_t list;
    zeCommandListCreate(context, device, &regular, &list);
    const void *source = argc > 1 ? freed[0] : from_malloc();
    return zeCommandListAppendMemoryCopy(list, target, source, 16, NULL, 0, NULL) != 0;
}
