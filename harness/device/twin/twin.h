// The device's OpenCL twin. Intel's driver shows each GPU through OpenCL too, and oneMKL and oneDNN
// compile their OpenCL C there, for the binary that they then give to Level Zero. This platform
// does that much: it has devices, contexts and programs, and no queues or memory.
#pragma once

#include "../opencl.h"

#include <atomic>
#include <cstring>
#include <ranges>
#include <vector>

namespace device::twin {

const cl_icd_dispatch *dispatchTable();
void addPlatformFunctions(cl_icd_dispatch &table);
void addProgramFunctions(cl_icd_dispatch &table);

// The loader finds the table at the start of every object.
template <class Self, class Handle> struct Object {
    const cl_icd_dispatch *const dispatch = dispatchTable();
    std::atomic<uint32_t> references = 1;

    Handle handle() { return reinterpret_cast<Handle>(this); }
    static Self &from(Handle handle) {
        return static_cast<Self &>(*reinterpret_cast<Object *>(handle));
    }

    static cl_status retain(Handle handle) {
        ++from(handle).references;
        return CL_SUCCESS;
    }

    static cl_status release(Handle handle) {
        if (--from(handle).references == 0)
            delete &from(handle);
        return CL_SUCCESS;
    }
};

// The root devices, in Level Zero's order.
const std::vector<cl_device_id> &rootDevices();
bool isTwin(cl_device_id device);

// Where the answer to a clGet*Info goes.
struct Reply {
    size_t room;
    void *out;
    size_t *sizeOut;

    cl_status bytes(const void *data, size_t size) const {
        if (out && room < size)
            return CL_INVALID_VALUE;
        if (out && size)
            std::memcpy(out, data, size);
        if (sizeOut)
            *sizeOut = size;
        return CL_SUCCESS;
    }

    template <class T> cl_status value(std::type_identity_t<T> value) const {
        return bytes(&value, sizeof value);
    }

    cl_status list(const auto &values) const {
        return bytes(std::data(values), std::size(values) * sizeof *std::data(values));
    }

    cl_status text(const std::string &text) const { return bytes(text.c_str(), text.size() + 1); }
};

// For the functions that return an object and report through their last parameter.
template <class Handle> Handle created(Handle handle, cl_status *statusOut) {
    if (statusOut)
        *statusOut = CL_SUCCESS;
    return handle;
}

inline std::nullptr_t refused(cl_status status, cl_status *statusOut) {
    if (statusOut)
        *statusOut = status;
    return nullptr;
}

} // namespace device::twin
