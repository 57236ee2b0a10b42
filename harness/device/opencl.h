// The OpenCL device that runs the kernels.
#pragma once

#include "oneapi.h"

#include <memory>
#include <string>

namespace device {

// Every OpenCL object begins with a pointer to its implementation's dispatch table. Calling through
// that, rather than through libOpenCL, keeps the driver's own calls out of a trace.
inline const cl_icd_dispatch *icd = nullptr;

namespace opencl {

// Whether kernels can use any host address. Then OpenCL is not needed until the first module.
// Otherwise memory is coarse-grained SVM, which the host has mapped except during a kernel.
bool sharesHostMemory();

struct Connection {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    std::string name;
    bool takesSpirv;
};

// Connects on first use. If it cannot, complains once and returns null.
const Connection *open();

// Whether the process is exiting, so that OpenCL may have shut down.
bool closed();

// Coarse-grained SVM, which is freed with its last owner. Null if there is no room.
std::shared_ptr<std::byte> allocate(size_t size, size_t alignment);

// The calling thread's queue. With one each, a kernel that spins holds up no other.
cl_command_queue queue();

// Before and after each kernel: coarse-grained memory changes hands.
cl_status lendMemory(cl_kernel kernel);
cl_status reclaimMemory();

// The answer of an OpenCL query whose last parameters are size, value and size returned.
template <class T> T ask(auto query, auto... subject) {
    T value{};
    query(subject..., sizeof value, &value, nullptr);
    return value;
}

std::string askText(auto query, auto... subject) {
    size_t size = 0;
    query(subject..., 0, nullptr, &size);
    std::string text(size, '\0');
    query(subject..., size, text.data(), nullptr);
    return text.c_str();
}

} // namespace opencl
} // namespace device
