// A Level Zero loader of the future, with a function that takes every register and some stack.
#include <stdint.h>
#include <string.h>

#include <ze_api.h>

uint32_t zeNotYetInvented(long a, long b, long c, long d, long e, long f, long g, long h, double x,
                          ze_ipc_mem_handle_t big, double *sum) {
    *sum = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + x + big.data[63];
    return ZE_RESULT_NOT_READY;
}

// Without this the pointer that is served would be the export's, and be recorded under that name.
static __typeof__(zeNotYetInvented) served __attribute__((alias("zeNotYetInvented")));

// Intel's NPU driver serves tables of functions.
static int create_graph(void) { return 42; }
static int (*const graph_table[])(void) = {create_graph};

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t driver, const char *name,
                                                void **function) {
    (void)driver;
    *function = strcmp(name, "zexNotYetInvented") ? NULL : (void *)served;
    if (strcmp(name, "ZE_extension_graph") == 0)
        *function = (void *)graph_table;
    return ZE_RESULT_SUCCESS;
}

// Answers with the number of structs that are chained.
ze_result_t zeContextCreate(ze_driver_handle_t driver, const ze_context_desc_t *description,
                            ze_context_handle_t *context) {
    (void)driver;
    uintptr_t links = 0;
    for (const ze_base_desc_t *link = description->pNext; link; link = link->pNext)
        links++;
    *context = (ze_context_handle_t)links;
    return ZE_RESULT_SUCCESS;
}
