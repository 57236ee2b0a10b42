// What the OpenCL loader asks for.
#include "twin.h"

#include "../error.h"

#include <mutex>
#include <tuple>

namespace device::twin {
namespace {

template <class Result, class... Parameters> Result refusal(Parameters... arguments) {
    static std::once_flag once;
    std::call_once(once, complain,
                   "its OpenCL twin only builds OpenCL C; run OpenCL work on the CPU's platform");
    const auto last = std::get<sizeof...(arguments) - 1>(std::tuple(arguments...));
    if constexpr (std::is_same_v<Result, cl_status>)
        return CL_INVALID_OPERATION;
    else if constexpr (std::is_same_v<decltype(last), cl_status *const>)
        return refused(CL_INVALID_OPERATION, last);
    else
        return Result();
}

template <class Result, class... Parameters> void refuse(Result (*&slot)(Parameters...)) {
    slot = refusal<Result, Parameters...>;
}

// The other empty slots take a queue, a kernel, an event or memory, of which there are none.
void refuseTheRest(cl_icd_dispatch &t) {
    [](auto &...slots) {
        (refuse(slots), ...);
    }(t.clCreateCommandQueue, t.clCreateCommandQueueWithProperties, t.clCreateBuffer,
      t.clCreateBufferWithProperties, t.clCreateImage, t.clCreateImage2D, t.clCreateImage3D,
      t.clCreateImageWithProperties, t.clGetSupportedImageFormats, t.clCreateSampler,
      t.clCreateSamplerWithProperties, t.clCreatePipe, t.clSVMAlloc, t.clSVMFree,
      t.clCreateUserEvent, t.clCreateFromGLBuffer, t.clCreateFromGLTexture,
      t.clCreateFromGLTexture2D, t.clCreateFromGLTexture3D, t.clCreateFromGLRenderbuffer,
      t.clSetDefaultDeviceCommandQueue, t.clSetContextDestructorCallback, t.clGetDeviceAndHostTimer,
      t.clGetHostTimer, t.clCreateProgramWithIL, t.clCreateProgramWithBuiltInKernels,
      t.clCompileProgram, t.clLinkProgram, t.clSetProgramReleaseCallback,
      t.clSetProgramSpecializationConstant, t.clCreateKernel, t.clCreateKernelsInProgram);
}

} // namespace

const cl_icd_dispatch *dispatchTable() {
    static const cl_icd_dispatch table = [] {
        cl_icd_dispatch filled{};
        addPlatformFunctions(filled);
        addProgramFunctions(filled);
        refuseTheRest(filled);
        return filled;
    }();
    return &table;
}

extern "C" ZE_DLLEXPORT void *clGetExtensionFunctionAddress(const char *name) {
    return std::strcmp(name, "clIcdGetPlatformIDsKHR") == 0
               ? reinterpret_cast<void *>(dispatchTable()->clGetPlatformIDs)
               : nullptr;
}

} // namespace device::twin
