#include <stdio.h>

#include <ze_api.h>

typedef uint32_t future(long, long, long, long, long, long, long, long, double, ze_ipc_mem_handle_t,
                        double *);
future zeNotYetInvented;

static void try(future *function) {
    double sum = 0;
    ze_ipc_mem_handle_t big = {.data[63] = 100};
    uint32_t result = function(1, 2, 3, 4, 5, 6, 7, 8, 0.5, big, &sum);
    printf("%u %.1f\n", result, sum);
}

int main(void) {
    void *served;
    try(zeNotYetInvented);
    zeDriverGetExtensionFunctionAddress(NULL, "zexNotYetInvented", &served);
    try(served);

    ze_context_power_saving_hint_exp_desc_t known = {ZE_STRUCTURE_TYPE_POWER_SAVING_HINT_EXP_DESC,
                                                     NULL, 42};
    ze_base_desc_t unknown = {(ze_structure_type_t)0x7654321, &known};
    ze_context_desc_t description = {ZE_STRUCTURE_TYPE_CONTEXT_DESC, &unknown, 0};
    ze_context_handle_t context;
    zeContextCreate(NULL, &description, &context);
    printf("%zu\n", (size_t)context);
}
