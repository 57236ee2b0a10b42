#include "program.h"

#include "device.h"
#include "program_cache.h"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace device {
namespace {

using opencl::ask;
using opencl::askText;

const opencl::Connection &connection() {
    const auto *opened = opencl::closed() ? nullptr : opencl::open();
    if (!opened)
        throw BuildError("the software device has no OpenCL device to compile for");
    return *opened;
}

std::shared_ptr<Program> adopt(cl_program id, cl_status status) {
    if (!id)
        throw BuildError("OpenCL refused the program with error " + std::to_string(status));
    return std::make_shared<Program>(id);
}

std::shared_ptr<Program> load(const spirv::Unit &unit) {
    if (!connection().takesSpirv)
        throw BuildError(connection().name + " takes no SPIR-V: give OpenCL C as a native module");
    cl_status status;
    const auto id = icd->clCreateProgramWithIL(connection().context, unit.words.data(),
                                               unit.words.size() * sizeof(uint32_t), &status);
    return adopt(id, status);
}

// Intel's CPU runtime keeps a sub-group in lock step, as a GPU does, only in code that it
// vectorizes and does not optimize. It does that only in this mode.
const char *optionsFor(const spirv::Unit &unit) {
    static const char *const mode = std::getenv("CL_CONFIG_CPU_O0_VECTORIZATION");
    const bool possible = opencl::sharesHostMemory() && mode && mode == std::string_view("1");
    return possible && spirv::countsOnLockStep(unit) ? "-cl-opt-disable" : "";
}

// Handed out once, since each module has variables of its own.
struct Prepared {
    std::mutex lock;
    Source source;
    std::shared_ptr<Program> program;
};

std::shared_ptr<Program> takePrepared(const Source &source) {
    auto &prepared = eternal<Prepared>();
    const std::lock_guard lock(prepared.lock);
    return prepared.source == source ? std::move(prepared.program) : nullptr;
}

// No query gives the size of a struct or a typedef, but OpenCL refuses every size bar the right
// one. 0 if it is less strict.
size_t sizeOfValue(cl_kernel kernel, uint32_t index) {
    static constexpr char zeros[4096] = {};
    const auto fits = [&](size_t size) {
        return icd->clSetKernelArg(kernel, index, size, zeros) == 0;
    };
    for (size_t size = 1; size < sizeof zeros; ++size)
        if (fits(size))
            return fits(size + 1) ? 0 : size;
    return 0;
}

Parameter sourceParameter(cl_kernel kernel, uint32_t index) {
    using Kind = Parameter::Kind;
    const auto type = askText(icd->clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
    const auto space =
        ask<uint32_t>(icd->clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    if (type.find('*') != type.npos)
        return {space == CL_KERNEL_ARG_ADDRESS_LOCAL ? Kind::local : Kind::pointer, sizeof(void *)};
    if (type == "sampler_t")
        return {Kind::sampler, sizeof(void *)};
    if (type.starts_with("image") && space != CL_KERNEL_ARG_ADDRESS_PRIVATE)
        return {Kind::image, sizeof(void *)};
    if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE)
        return {Kind::opaque, 0};
    return {Kind::value, sizeOfValue(kernel, index)};
}

} // namespace

void Program::check(cl_status status) const {
    if (status != 0)
        throw BuildError(
            askText(icd->clGetProgramBuildInfo, id, connection().device, CL_PROGRAM_BUILD_LOG) +
            "\nOpenCL error " + std::to_string(status));
}

std::shared_ptr<Program> Program::compile(const std::vector<spirv::Unit> &units) {
    const cl_device_id *device = &connection().device;
    if (units.size() == 1) {
        auto program = load(units[0]);
        program->check(
            icd->clBuildProgram(program->id, 1, device, optionsFor(units[0]), nullptr, nullptr));
        return program;
    }
    std::vector<std::shared_ptr<Program>> objects;
    std::vector<cl_program> ids;
    for (const auto &unit : units) {
        const auto &object = objects.emplace_back(load(unit));
        object->check(icd->clCompileProgram(object->id, 1, device, "", 0, nullptr, nullptr, nullptr,
                                            nullptr));
        ids.push_back(object->id);
    }
    cl_status status;
    const auto id = icd->clLinkProgram(connection().context, 1, device, "", ids.size(), ids.data(),
                                       nullptr, nullptr, &status);
    auto program = adopt(id, status);
    program->check(status);
    return program;
}

std::shared_ptr<Program> Program::link(const std::vector<spirv::Unit> &units) {
    const CacheEntry entry(connection(), units);
    if (const cl_program cached = entry.load())
        return std::make_shared<Program>(cached);
    auto program = compile(units);
    entry.store(program->id);
    return program;
}

void Program::prepare(const Source &source) {
    auto program = fromSource(source);
    auto &prepared = eternal<Prepared>();
    const std::lock_guard lock(prepared.lock);
    prepared.source = source;
    prepared.program = std::move(program);
}

// Not cached: OpenCL does not describe the parameters of a binary's kernels.
std::shared_ptr<Program> Program::fromSource(const Source &source) {
    if (auto program = takePrepared(source))
        return program;
    const cl_context context = connection().context;
    const char *text = source.text.c_str();
    const std::string options = source.options + " -cl-kernel-arg-info";
    cl_status status;
    const auto id = icd->clCreateProgramWithSource(context, 1, &text, nullptr, &status);
    auto program = adopt(id, status);
    program->check(
        icd->clBuildProgram(id, 1, &connection().device, options.c_str(), nullptr, nullptr));
    return program;
}

Program::~Program() {
    if (!opencl::closed())
        icd->clReleaseProgram(id);
}

std::map<std::string, Signature> Program::sourceKernels() const {
    std::map<std::string, Signature> kernels;
    std::istringstream names(askText(icd->clGetProgramInfo, id, CL_PROGRAM_KERNEL_NAMES));
    for (std::string name; std::getline(names, name, ';');) {
        const cl_kernel kernel = icd->clCreateKernel(id, name.c_str(), nullptr);
        Signature &signature = kernels[name];
        signature.position = kernels.size() - 1;
        for (uint32_t i = 0; i < ask<uint32_t>(icd->clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
             ++i)
            signature.parameters.push_back(sourceParameter(kernel, i));
        std::ranges::copy(ask<std::array<size_t, 3>>(icd->clGetKernelWorkGroupInfo, kernel,
                                                     connection().device,
                                                     CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
                          signature.requiredGroupSize);
        if (opencl::sharesHostMemory())
            signature.requiredSubgroupSize =
                ask<size_t>(icd->clGetKernelSubGroupInfo, kernel, connection().device,
                            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0, nullptr);
        icd->clReleaseKernel(kernel);
    }
    return kernels;
}

void *Program::global(const std::string &name) const {
    using Query = cl_status (*)(cl_device_id, cl_program, const char *, size_t *, void **);
    const auto query = reinterpret_cast<Query>(icd->clGetExtensionFunctionAddressForPlatform(
        connection().platform, "clGetDeviceGlobalVariablePointerINTEL"));
    size_t size;
    void *address;
    return query && query(connection().device, id, name.c_str(), &size, &address) == 0 ? address
                                                                                       : nullptr;
}

KernelCode::KernelCode(std::shared_ptr<Program> owner, std::string kernelName, Signature declared)
    : name(std::move(kernelName)), signature(std::move(declared)), program(std::move(owner)),
      id(icd->clCreateKernel(program->id, name.c_str(), nullptr)) {
    require(id, ZE_RESULT_ERROR_INVALID_KERNEL_NAME);
    const cl_device_id device = connection().device;
    const size_t largest =
        std::min<size_t>(device::maxGroupSize, ask<size_t>(icd->clGetKernelWorkGroupInfo, id,
                                                           device, CL_KERNEL_WORK_GROUP_SIZE));
    maxGroupSize = largest;
    localMemorySize =
        ask<uint64_t>(icd->clGetKernelWorkGroupInfo, id, device, CL_KERNEL_LOCAL_MEM_SIZE);
    // SPIR-V and the sub-group query came with the same version of OpenCL.
    maxSubgroupSize =
        connection().takesSpirv
            ? ask<size_t>(icd->clGetKernelSubGroupInfo, id, device,
                          CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof largest, &largest)
            : 0;
    maxSubgroupSize = std::max(maxSubgroupSize, 1u);
}

KernelCode::~KernelCode() {
    if (!opencl::closed())
        icd->clReleaseKernel(id);
}

cl_status KernelCode::setArgument(uint32_t index, const Argument &argument) {
    switch (signature.parameters[index].kind) {
    case Parameter::Kind::local:
        return icd->clSetKernelArg(id, index, argument.localSize, nullptr);
    case Parameter::Kind::pointer:
        void *address;
        std::memcpy(&address, argument.bytes.data(), sizeof address);
        return icd->clSetKernelArgSVMPointer(id, index, address);
    default:
        return icd->clSetKernelArg(id, index, argument.bytes.size(), argument.bytes.data());
    }
}

// Intel's GPUs fill sub-groups across the rows of a work-group. Its CPU runtime does so only in a
// mode in which get_global_id leaves out the offset.
bool KernelCode::checkShape(const std::array<size_t, 3> &offset,
                            const std::array<size_t, 3> &local) const {
    static const char *const mode = std::getenv("CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION");
    if (!opencl::sharesHostMemory())
        return true;
    if (mode && mode == std::string_view("-1")) {
        if (offset == std::array<size_t, 3>{})
            return true;
        complain("kernel " + name +
                 ": with linear_sub_groups a launch can have no global offset; the device is lost");
        return false;
    }
    static std::once_flag once;
    const size_t width = signature.requiredSubgroupSize;
    if (width && local[0] % width && local[1] * local[2] > 1)
        std::call_once(once, complain,
                       "kernel " + name + ": sub-groups end with each row of the work-group, " +
                           "unlike a GPU's. If that matters, put `linear_sub_groups: true` in the "
                           "device's profile");
    return true;
}

bool KernelCode::run(const std::vector<Argument> &arguments, const std::array<size_t, 3> &offset,
                     const std::array<size_t, 3> &global, const std::array<size_t, 3> &local) {
    if (opencl::closed() || !checkShape(offset, local))
        return false;
    const auto succeeded = [&](const std::string &step, cl_status status) {
        if (status != 0)
            complain("kernel " + name + ": " + step + " failed with OpenCL error " +
                     std::to_string(status) + "; the device is lost");
        return status == 0;
    };
    std::unique_lock lock(argumentsLock);
    for (uint32_t i = 0; i < arguments.size(); ++i)
        if (const auto status = setArgument(i, arguments[i]))
            return succeeded("setting argument " + std::to_string(i), status);
    const bool enqueued =
        succeeded("unmapping memory", opencl::lendMemory(id)) &&
        succeeded("the launch",
                  icd->clEnqueueNDRangeKernel(opencl::queue(), id, 3, offset.data(), global.data(),
                                              local.data(), 0, nullptr, nullptr));
    lock.unlock();
    const bool ended = succeeded("execution", icd->clFinish(opencl::queue()));
    return succeeded("mapping memory", opencl::reclaimMemory()) && enqueued && ended;
}

} // namespace device
