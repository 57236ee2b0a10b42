// Kernels, and the state that a launch takes from them.
#pragma once

#include "memory.h"
#include "object.h"
#include "program.h"

namespace device {

// OpenCL does not promise that two groups run at the same time.
constexpr uint32_t maxCooperativeGroups = 1;

struct Launch {
    explicit Launch(std::shared_ptr<KernelCode> code);

    void setArgument(uint32_t index, size_t size, const void *value);
    void setArguments(void **values); // The sizes come from the signature.
    void setGroupSize(uint32_t x, uint32_t y, uint32_t z);

    bool run() const;

    std::shared_ptr<KernelCode> code;
    std::vector<Argument> arguments;
    std::vector<Pin> pins; // One for each argument.
    std::array<uint32_t, 3> groupSize = {1, 1, 1}, offset = {};
    ze_group_count_t groupCount = {};
    const ze_group_count_t *indirectCount = nullptr; // Instead, read when the launch runs.
    Pin indirectPin;

    // As one of several kernels, it runs only if their number then exceeds its place.
    const uint32_t *kernelCount = nullptr;
    uint32_t place = 0;
    Pin kernelCountPin;
};

struct Kernel : Object<Kernel, ze_kernel_handle_t> {
    explicit Kernel(Launch launch) : launch(std::move(launch)) {}

    Launch launch;
    ze_kernel_indirect_access_flags_t indirectAccess = 0;
};

} // namespace device
