#include "opencl.h"

#include "config.h"
#include "error.h"
#include "process.h"
#include "ranges.h"
#include "scheduler.h"

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <map>

namespace device::opencl {
namespace {

std::atomic<bool> exiting = false;

auto &svmBlocks() { return eternal<std::map<void *, size_t>>(); }

std::vector<cl_platform_id> platformsOf(const std::string &path) {
    if (path.empty())
        throw std::runtime_error(
            "kernels need OpenCL: set CALLPROOF_DEVICE_OPENCL to an ICD library");
    void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        throw std::runtime_error("cannot load CALLPROOF_DEVICE_OPENCL: " + std::string(dlerror()));
    const auto lookUp =
        reinterpret_cast<void *(*)(const char *)>(dlsym(library, "clGetExtensionFunctionAddress"));
    const auto list = reinterpret_cast<cl_status (*)(uint32_t, cl_platform_id *, uint32_t *)>(
        lookUp ? lookUp("clIcdGetPlatformIDsKHR") : nullptr);
    if (!list)
        throw std::runtime_error(path + " is not an OpenCL ICD library");
    uint32_t count = 0;
    list(0, nullptr, &count);
    std::vector<cl_platform_id> platforms(count);
    list(count, platforms.data(), nullptr);
    return platforms;
}

Connection connect(cl_platform_id platform, cl_device_id device, const std::string &name) {
    const uint64_t properties[] = {CL_CONTEXT_PLATFORM, reinterpret_cast<uint64_t>(platform), 0};
    cl_status status;
    const cl_context context =
        icd->clCreateContext(properties, 1, &device, nullptr, nullptr, &status);
    if (!context)
        throw std::runtime_error("cannot use " + name + ": OpenCL error " + std::to_string(status));
    const auto languages = askText(icd->clGetDeviceInfo, device, CL_DEVICE_IL_VERSION);
    return {platform, device, context, name, languages.find("SPIR-V") != languages.npos};
}

Connection choose() {
    const std::string &wanted = config().openclDevice;
    const bool byIndex = !wanted.empty() && wanted.find_first_not_of("0123456789") == wanted.npos;
    std::string seen;
    for (size_t index = 0; const cl_platform_id platform : platformsOf(config().openclLibrary)) {
        icd = *reinterpret_cast<const cl_icd_dispatch **>(platform);
        uint32_t count = 0;
        icd->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
        std::vector<cl_device_id> devices(count);
        icd->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr);
        for (const cl_device_id device : devices) {
            const auto name = askText(icd->clGetDeviceInfo, device, CL_DEVICE_NAME);
            const auto number = std::to_string(index++);
            const bool hasSvm =
                ask<uint64_t>(icd->clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES);
            if (hasSvm && (byIndex ? wanted == number : !!strcasestr(name.c_str(), wanted.c_str())))
                return connect(platform, device, name);
            seen += "\n  " + number + ": " + name + (hasSvm ? "" : " (no SVM)");
        }
    }
    throw std::runtime_error(config().openclLibrary + " has no device with SVM" +
                             (wanted.empty() ? "" : " that matches '" + wanted + "'") + seen);
}

// Runs before the OpenCL library's own finalisers, which must not overtake a kernel.
void beforeExit() {
    const std::lock_guard lock(driverLock);
    scheduler::drain(std::chrono::seconds(2));
    exiting = true;
}

cl_status map(void *address, size_t size) {
    return icd->clEnqueueSVMMap(queue(), true, CL_MAP_READ | CL_MAP_WRITE, address, size, 0,
                                nullptr, nullptr);
}

cl_status unmap(void *address) {
    return icd->clEnqueueSVMUnmap(queue(), address, 0, nullptr, nullptr);
}

void release(void *block) {
    svmBlocks().erase(block);
    if (closed())
        return;
    unmap(block);
    icd->clFinish(queue());
    icd->clSVMFree(open()->context, block);
}

} // namespace

bool sharesHostMemory() {
    static const bool answer = [&path = config().openclLibrary] {
        return path.empty() || path.find("intelocl", path.rfind('/') + 1) != path.npos;
    }();
    return answer;
}

const Connection *open() {
    static const Connection *const connection = []() -> Connection * {
        try {
            auto *chosen = new Connection(choose());
            std::atexit(beforeExit);
            return chosen;
        } catch (const std::runtime_error &error) {
            complain(error.what());
            return nullptr;
        }
    }();
    return connection;
}

bool closed() { return exiting; }

cl_command_queue queue() {
    thread_local const cl_command_queue own =
        icd->clCreateCommandQueue(open()->context, open()->device, 0, nullptr);
    return own;
}

std::shared_ptr<std::byte> allocate(size_t size, size_t alignment) {
    // OpenCL need not align beyond its largest type.
    void *allocated = icd->clSVMAlloc(open()->context, CL_MEM_READ_WRITE, size + alignment, 0);
    if (!allocated || map(allocated, size + alignment) != 0)
        return nullptr;
    svmBlocks()[allocated] = size + alignment;
    const std::shared_ptr<void> whole(allocated, release);
    return {whole, Range::of(allocated, size).innerPages(alignment).address()};
}

cl_status lendMemory(cl_kernel kernel) {
    if (sharesHostMemory() || svmBlocks().empty())
        return 0;
    std::vector<void *> all;
    for (const auto &[address, size] : svmBlocks()) {
        if (const auto status = unmap(address))
            return status;
        all.push_back(address);
    }
    return icd->clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                    all.size() * sizeof(void *), all.data());
}

cl_status reclaimMemory() {
    if (!sharesHostMemory())
        for (const auto &[address, size] : svmBlocks())
            if (const auto status = map(address, size))
                return status;
    return 0;
}

} // namespace device::opencl
