// What a device says of itself.
#include "device.h"

#include "capacity.h"
#include "config.h"
#include "entry.h"
#include "ipc_memory.h"
#include "opencl.h"
#include "scheduler.h"

namespace device {
namespace {

constexpr uint32_t intelVendorId = 0x8086;
constexpr uint32_t executionUnits = 8; // Of a tile.

void fillExtendedProperties(const Device &device, const void *next) {
    if (auto *ip =
            chained<ze_device_ip_version_ext_t>(next, ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT))
        ip->ipVersion = config().ipVersion;
    if (auto *units = chained<ze_eu_count_ext_t>(next, ZE_STRUCTURE_TYPE_EU_COUNT_EXT))
        units->numTotalEUs = executionUnits * device.tiles.size();
    if (auto *memory = chained<ze_device_usablemem_size_ext_properties_t>(
            next, ZE_STRUCTURE_TYPE_DEVICE_USABLEMEM_SIZE_EXT_PROPERTIES))
        memory->currUsableMemSize = availableMemory(device);
    if (auto *times = chained<ze_event_query_kernel_timestamps_ext_properties_t>(
            next, ZE_STRUCTURE_TYPE_EVENT_QUERY_KERNEL_TIMESTAMPS_EXT_PROPERTIES))
        times->flags = ZE_EVENT_QUERY_KERNEL_TIMESTAMPS_EXT_FLAG_KERNEL |
                       ZE_EVENT_QUERY_KERNEL_TIMESTAMPS_EXT_FLAG_SYNCHRONIZED;
    if (auto *lists = chained<ze_mutable_command_list_exp_properties_t>(
            next, ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_PROPERTIES)) {
        clear(*lists);
        if (config().offers(extension::mutableLists))
            lists->mutableCommandFlags = config().mutableFlags;
    }
    if (auto *graphs = chained<ze_record_replay_graph_ext_properties_t>(
            next, ZE_STRUCTURE_TYPE_RECORD_REPLAY_GRAPH_EXT_PROPERTIES))
        graphs->graphFlags = config().offers(extension::graphsExt) ? config().graphFlags : 0;
    if (auto *graphs = chained<ze_record_replay_graph_exp_properties_t>(
            next, ZE_STRUCTURE_TYPE_RECORD_REPLAY_GRAPH_EXP_PROPERTIES))
        graphs->graphFlags = config().offers(extension::graphsExp) ? config().graphFlags : 0;
}

void getProperties(Device &device, ze_device_properties_t &properties) {
    describe(device, properties);
    fillExtendedProperties(device, properties.pNext);
}

void getComputeProperties(Device &, ze_device_compute_properties_t &properties) {
    clear(properties);
    properties.maxTotalGroupSize = maxGroupSize;
    properties.maxGroupSizeX = properties.maxGroupSizeY = properties.maxGroupSizeZ = maxGroupSize;
    properties.maxGroupCountX = properties.maxGroupCountY = properties.maxGroupCountZ = UINT32_MAX;
    properties.maxSharedLocalMemory = 32 << 10; // What every OpenCL device has.
    for (const uint32_t size : {8, 16, 32})
        properties.subGroupSizes[properties.numSubGroupSizes++] = size;
}

void getModuleProperties(Device &, ze_device_module_properties_t &properties) {
    clear(properties);
    properties.spirvVersionSupported = makeVersion(1, 4);
    properties.flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 |
                       ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
    properties.fp16flags = properties.fp32flags = properties.fp64flags =
        ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST;
    properties.maxArgumentsSize = 2048;
    properties.printfBufferSize = 1 << 20;
    if (auto *atomics = chained<ze_float_atomic_ext_properties_t>(
            properties.pNext, ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES)) {
        clear(*atomics);
        atomics->fp32Flags = atomics->fp64Flags = ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_LOAD_STORE |
                                                  ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD |
                                                  ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_MIN_MAX;
    }
}

void getQueueGroups(Device &, uint32_t &count, ze_command_queue_group_properties_t *properties) {
    auto group = config().queueGroups.begin();
    for (auto &out : enumerate(count, properties, config().queueGroups.size())) {
        out.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        if (!group->copyOnly)
            out.flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE |
                         ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS;
        out.maxMemoryFillPatternSize =
            group->copyOnly ? maxCopyEngineFillPatternSize : maxFillPatternSize;
        out.numQueues = group++->engines;
    }
}

void getMemoryProperties(Device &device, uint32_t &count,
                         ze_device_memory_properties_t *properties) {
    for (auto &out : enumerate(count, properties, 1)) {
        clear(out);
        out.totalSize = device.totalMemory();
        out.maxBusWidth = 64;
        copyName(out.name, "DDR");
        if (auto *more = chained<ze_device_memory_ext_properties_t>(
                out.pNext, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES)) {
            clear(*more);
            more->type = ZE_DEVICE_MEMORY_EXT_TYPE_DDR;
            more->physicalSize = device.totalMemory();
        }
    }
}

void getMemoryAccess(Device &, ze_device_memory_access_properties_t &properties) {
    clear(properties);
    properties.hostAllocCapabilities = properties.deviceAllocCapabilities =
        properties.sharedSingleDeviceAllocCapabilities =
            properties.sharedCrossDeviceAllocCapabilities =
                ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    if (hasSystemMemory())
        properties.sharedSystemAllocCapabilities = properties.hostAllocCapabilities |
                                                   ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT |
                                                   ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC;
}

void getExternalMemory(Device &, ze_device_external_memory_properties_t &properties) {
    clear(properties);
    if (opencl::sharesHostMemory())
        properties.memoryAllocationImportTypes = properties.memoryAllocationExportTypes =
            externalMemoryTypes;
}

bool reaches(const Device &device, const Device &peer) {
    return device.index == peer.index || config().peerAccess;
}

void getPeerProperties(Device &device, Device &peer, ze_device_p2p_properties_t &properties) {
    constexpr auto all = ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS | ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS;
    properties.flags = reaches(device, peer) ? all : 0;
}

void canAccessPeer(Device &device, Device &peer, ze_bool_t &answer) {
    answer = reaches(device, peer);
}

void getPciProperties(Device &device, ze_pci_ext_properties_t &properties) {
    clear(properties);
    properties.address.bus = device.pciBus();
    properties.maxSpeed = {-1, -1, -1}; // Unknown.
}

void getTimestamps(Device &, uint64_t &hostTime, uint64_t &deviceTime) {
    hostTime = deviceTime = timestamp();
}

ze_result_t getStatus(Device &) { return scheduler::status(); }

// As on Intel's driver, a card's wait does not cover the lists of its sub-devices.
ze_result_t synchronize(Device &device) { return scheduler::waitForDevice(device.handle()); }

} // namespace

void describe(const Device &device, ze_device_properties_t &properties) {
    clear(properties);
    properties.type = ZE_DEVICE_TYPE_GPU;
    properties.vendorId = intelVendorId;
    properties.deviceId = config().deviceId;
    properties.flags = config().integrated ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0;
    if (device.root)
        properties.flags |= ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE;
    properties.subdeviceId = device.isTile ? device.tiles[0] : 0;
    properties.coreClockRate = 1000;
    properties.maxMemAllocSize = maxAllocationSize;
    properties.maxHardwareContexts = 65536;
    properties.numThreadsPerEU = 8;
    properties.physicalEUSimdWidth = 16;
    properties.numEUsPerSubslice = executionUnits;
    properties.numSubslicesPerSlice = 1;
    properties.numSlices = device.tiles.size();
    // Ticks a second in the newer structure, nanoseconds a tick in the older.
    properties.timerResolution =
        properties.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1'000'000'000 : 1;
    properties.timestampValidBits = properties.kernelTimestampValidBits = 63;
    properties.uuid = device.uuid();
    copyName(properties.name,
             "callproof software device" +
                 (opencl::sharesHostMemory() ? "" : " on " + opencl::open()->name));
}

Entries deviceEntries() {
    return {
        ENTRY(zeDeviceGetProperties, getProperties),
        ENTRY(zeDeviceGetComputeProperties, getComputeProperties),
        ENTRY(zeDeviceGetModuleProperties, getModuleProperties),
        ENTRY(zeDeviceGetCommandQueueGroupProperties, getQueueGroups),
        ENTRY(zeDeviceGetMemoryProperties, getMemoryProperties),
        ENTRY(zeDeviceGetMemoryAccessProperties, getMemoryAccess),
        ENTRY(zeDeviceGetExternalMemoryProperties, getExternalMemory),
        ENTRY(zeDeviceGetP2PProperties, getPeerProperties),
        ENTRY(zeDeviceCanAccessPeer, canAccessPeer),
        ENTRY(zeDevicePciGetPropertiesExt, getPciProperties),
        ENTRY(zeDeviceGetGlobalTimestamps, getTimestamps),
        ENTRY(zeDeviceGetStatus, getStatus),
        ENTRY(zeDeviceSynchronize, synchronize),
    };
}

} // namespace device
