// The twin's platform and devices. A device says what Level Zero says of it.
#include "twin.h"

#include "../config.h"
#include "../device.h"
#include "../entry.h"

namespace device::twin {
namespace {

// From cl_intel_device_attribute_query.
enum IntelQuery : cl_device_info {
    ipVersion = 0x4250,
    deviceId,
    slices,
    subslicesPerSlice,
    unitsPerSubslice,
    threadsPerUnit,
    featureCapabilities,
};

#define ZE(function) reinterpret_cast<decltype(&function)>(findEntry(#function))

struct Platform : Object<Platform, cl_platform_id> {};

struct Device : Object<Device, cl_device_id> {
    Device(ze_device_handle_t device, cl_device_id parent);

    const cl_device_id parent;
    std::vector<cl_device_id> tiles;
    ze_device_properties_t properties{.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    ze_device_compute_properties_t compute{.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    ze_device_memory_properties_t memory{.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
};

std::vector<cl_device_id> twinsOf(auto list, auto owner, cl_device_id parent) {
    uint32_t count = 0;
    list(owner, &count, nullptr);
    std::vector<ze_device_handle_t> devices(count);
    list(owner, &count, devices.data());
    std::vector<cl_device_id> twins;
    for (const auto device : devices)
        twins.push_back((new Device(device, parent))->handle());
    return twins;
}

Device::Device(ze_device_handle_t device, cl_device_id parent)
    : parent(parent), tiles(twinsOf(ZE(zeDeviceGetSubDevices), device, handle())) {
    uint32_t one = 1;
    ZE(zeDeviceGetProperties)(device, &properties);
    ZE(zeDeviceGetComputeProperties)(device, &compute);
    ZE(zeDeviceGetMemoryProperties)(device, &one, &memory);
}

template <class T>
cl_status list(const std::vector<T> &all, uint32_t room, T *out, uint32_t *countOut) {
    if (out ? !room : !countOut)
        return CL_INVALID_VALUE;
    if (out)
        std::copy_n(all.begin(), std::min<size_t>(room, all.size()), out);
    if (countOut)
        *countOut = all.size();
    return CL_SUCCESS;
}

// A process that has not started Level Zero wants OpenCL for itself, and must not pick the twin.
cl_status getPlatforms(uint32_t room, cl_platform_id *platforms, uint32_t *count) {
    if (const std::lock_guard lock(driverLock); !Driver::exists())
        return CL_PLATFORM_NOT_FOUND_KHR;
    return list({eternal<Platform>().handle()}, room, platforms, count);
}

cl_status getPlatformInfo(cl_platform_id, cl_platform_info name, size_t room, void *out,
                          size_t *size) {
    const Reply reply{room, out, size};
    switch (name) {
    case CL_PLATFORM_PROFILE:
        return reply.text("FULL_PROFILE");
    case CL_PLATFORM_VERSION:
        return reply.text("OpenCL 3.0 ");
    case CL_PLATFORM_NAME: // oneDNN takes no platform without "Intel" in its name.
        return reply.text("callproof software device, in place of Intel(R) OpenCL Graphics");
    case CL_PLATFORM_VENDOR:
        return reply.text("Intel(R) Corporation");
    case CL_PLATFORM_EXTENSIONS:
        return reply.text("cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return reply.text("CALLPROOF");
    default:
        return CL_INVALID_VALUE;
    }
}

cl_status getDevices(cl_platform_id, cl_device_type type, uint32_t room, cl_device_id *devices,
                     uint32_t *count) {
    if (type & CL_DEVICE_TYPE_GPU)
        return list(rootDevices(), room, devices, count);
    if (type & CL_DEVICE_TYPE_DEFAULT)
        return list({rootDevices()[0]}, room, devices, count);
    if (count)
        *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

cl_status createSubDevices(cl_device_id device, const uint64_t *properties, uint32_t room,
                           cl_device_id *devices, uint32_t *count) {
    const auto &tiles = Device::from(device).tiles;
    if (!properties || *properties != CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN)
        return CL_INVALID_VALUE;
    return tiles.empty() ? CL_DEVICE_PARTITION_FAILED : list(tiles, room, devices, count);
}

// What only the compiler knows, such as its extensions, comes from the device that runs kernels.
cl_status askExecutor(cl_device_info name, const Reply &reply) {
    const auto *executor = opencl::open();
    return executor
               ? icd->clGetDeviceInfo(executor->device, name, reply.room, reply.out, reply.sizeOut)
               : CL_OUT_OF_RESOURCES;
}

cl_status getDeviceInfo(cl_device_id handle, cl_device_info name, size_t room, void *out,
                        size_t *size) {
    const Reply reply{room, out, size};
    const Device &device = Device::from(handle);
    const auto &properties = device.properties;
    const auto &compute = device.compute;
    switch (name) {
    case CL_DEVICE_TYPE:
        return reply.value<cl_device_type>(CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_PLATFORM:
        return reply.value<cl_platform_id>(eternal<Platform>().handle());
    case CL_DEVICE_PARENT_DEVICE:
        return reply.value<cl_device_id>(device.parent);
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
        return reply.value<uint32_t>(device.tiles.size());
    case CL_DEVICE_PARTITION_PROPERTIES:
        return reply.value<uint64_t>(device.tiles.empty() ? 0
                                                          : CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN);
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN:
        return reply.value<uint64_t>(device.tiles.empty()
                                         ? 0
                                         : CL_DEVICE_AFFINITY_DOMAIN_NUMA |
                                               CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE);
    case CL_DEVICE_NAME:
        return reply.text(properties.name);
    case CL_DEVICE_UUID:
        return reply.list(properties.uuid.id);
    case CL_DEVICE_VENDOR_ID:
        return reply.value<uint32_t>(properties.vendorId);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
        return reply.value<uint32_t>(properties.coreClockRate);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return reply.value<cl_bool>(config().integrated);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return reply.value<uint32_t>(properties.numSlices * properties.numSubslicesPerSlice *
                                     properties.numEUsPerSubslice);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return reply.value<size_t>(compute.maxTotalGroupSize);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return reply.list(std::array<size_t, 3>{compute.maxGroupSizeX, compute.maxGroupSizeY,
                                                compute.maxGroupSizeZ});
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
        return reply.list(std::vector<size_t>(compute.subGroupSizes,
                                              compute.subGroupSizes + compute.numSubGroupSizes));
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return reply.value<uint64_t>(compute.maxSharedLocalMemory);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return reply.value<uint64_t>(device.memory.totalSize);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return reply.value<uint64_t>(properties.maxMemAllocSize);
    case ipVersion:
        return reply.value<uint32_t>(config().ipVersion);
    case deviceId:
        return reply.value<uint32_t>(properties.deviceId);
    case slices:
        return reply.value<uint32_t>(properties.numSlices);
    case subslicesPerSlice:
        return reply.value<uint32_t>(properties.numSubslicesPerSlice);
    case unitsPerSubslice:
        return reply.value<uint32_t>(properties.numEUsPerSubslice);
    case threadsPerUnit:
        return reply.value<uint32_t>(properties.numThreadsPerEU);
    case featureCapabilities: // No matrix engine.
        return reply.value<uint64_t>(0);
    default:
        return askExecutor(name, reply);
    }
}

} // namespace

const std::vector<cl_device_id> &rootDevices() {
    static const auto &devices = []() -> auto & {
        uint32_t one = 1;
        ze_driver_handle_t driver;
        ZE(zeDriverGet)(&one, &driver);
        return *new std::vector(twinsOf(ZE(zeDeviceGet), driver, nullptr));
    }();
    return devices;
}

bool isTwin(cl_device_id device) {
    return device && Device::from(device).dispatch == dispatchTable();
}

void addPlatformFunctions(cl_icd_dispatch &table) {
    table.clGetPlatformIDs = getPlatforms;
    table.clGetPlatformInfo = getPlatformInfo;
    table.clGetDeviceIDs = getDevices;
    table.clGetDeviceInfo = getDeviceInfo;
    table.clCreateSubDevices = createSubDevices;
    table.clRetainDevice = table.clReleaseDevice = [](auto) { return CL_SUCCESS; };
    table.clUnloadPlatformCompiler = [](auto) { return CL_SUCCESS; };
    table.clGetExtensionFunctionAddressForPlatform = [](auto, auto) -> void * { return nullptr; };
}

} // namespace device::twin
