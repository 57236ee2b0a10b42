// A Level Zero loader whose device memory all begins at one address, whoever asks for it. Intel's
// driver likewise takes imported memory and a module's globals from its ordinary heaps.
#include <stdlib.h>
#include <ze_api.h>

static char *const heap = (char *)0xff00000000200000;

ze_result_t zeInit(ze_init_flags_t flags) { return ZE_RESULT_SUCCESS; }

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
    return *count = 0, ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreate(ze_context_handle_t context, ze_device_handle_t device,
                                const ze_command_list_desc_t *desc,
                                ze_command_list_handle_t *list) {
    return *list = malloc(1), ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                             size_t size, size_t alignment, ze_device_handle_t device,
                             void **address) {
    return *address = heap + alignment, ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc,
                           size_t size, size_t alignment, void **address) {
    const ze_external_memmap_sysmem_ext_desc_t *registered = desc->pNext;
    *address = registered ? (void *)registered->pSystemMemory : malloc(size);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemFree(ze_context_handle_t context, void *address) { return ZE_RESULT_SUCCESS; }

ze_result_t zeMemOpenIpcHandle(ze_context_handle_t context, ze_device_handle_t device,
                               ze_ipc_mem_handle_t handle, ze_ipc_memory_flags_t flags,
                               void **address) {
    return *address = heap, ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleGetGlobalPointer(ze_module_handle_t module, const char *name, size_t *size,
                                     void **address) {
    return *address = heap + 4096, ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void *target,
                                          const void *source, size_t size, ze_event_handle_t signal,
                                          uint32_t count, ze_event_handle_t *waits) {
    return ZE_RESULT_SUCCESS;
}
