// Initialisation, the driver's properties, and contexts.
#include "config.h"
#include "device.h"
#include "entry.h"
#include "opencl.h"
#include "scheduler.h"

namespace device {
namespace {

Driver &theDriver() {
    static Driver &driver = []() -> Driver & {
        require(!config().visibleCards.empty(), ZE_RESULT_ERROR_UNINITIALIZED);
        require(opencl::sharesHostMemory() || opencl::open(), ZE_RESULT_ERROR_UNINITIALIZED);
        if (config().strictMemory)
            strict::enable();
        Driver &created = Driver::create();
        created.devices = createDevices();
        return created;
    }();
    return driver;
}

void init(ze_init_flags_t flags) {
    require(!flags || flags & ZE_INIT_FLAG_GPU_ONLY, ZE_RESULT_ERROR_UNINITIALIZED);
    theDriver();
}

void getDrivers(uint32_t &count, ze_driver_handle_t *drivers) {
    std::ranges::fill(enumerate(count, drivers, 1), theDriver().handle());
}

void initDrivers(uint32_t &count, ze_driver_handle_t *drivers, ze_init_driver_type_desc_t &desc) {
    if (desc.flags & ZE_INIT_DRIVER_TYPE_FLAG_GPU)
        getDrivers(count, drivers);
    else
        count = 0;
}

void getApiVersion(Driver &, ze_api_version_t &version) {
    version = static_cast<ze_api_version_t>(config().apiVersion);
}

void getProperties(Driver &, ze_driver_properties_t &properties) {
    clear(properties);
    const auto &version = config().driverVersion;
    properties.driverVersion = version[0] << 24 | version[1] << 16 | version[2];
    std::ranges::copy(std::string_view("callproof"), properties.uuid.id);
    if (auto *freeing = chained<ze_driver_memory_free_ext_properties_t>(
            properties.pNext, ZE_STRUCTURE_TYPE_DRIVER_MEMORY_FREE_EXT_PROPERTIES))
        freeing->freePolicies = ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE |
                                ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_DEFER_FREE;
}

void getVersionString(Driver &, char *text, size_t &size) {
    // Unlike the core API's strings, this one is counted without a terminator.
    returnBytes(config().dottedDriverVersion(), size, text);
}

void getIpcProperties(Driver &, ze_driver_ipc_properties_t &properties) {
    clear(properties);
    properties.flags = ZE_IPC_PROPERTY_FLAG_EVENT_POOL |
                       (opencl::sharesHostMemory() ? ZE_IPC_PROPERTY_FLAG_MEMORY : 0);
}

void getExtensions(Driver &, uint32_t &count, ze_driver_extension_properties_t *properties) {
    auto extension = config().extensions.begin();
    for (auto &out : enumerate(count, properties, config().extensions.size())) {
        copyName(out.name, extension->name);
        out.version = extension++->version;
    }
}

void getFunctionAddress(Driver &, const char &name, void *&address) {
    const std::string_view wanted = &name;
    // Intel's driver serves only functions that were an extension before they were core.
    const bool servedByName = wanted.starts_with("zex") || wanted.starts_with("zeIntel") ||
                              wanted.ends_with("Exp") || wanted.find("Graph") != wanted.npos ||
                              wanted == "zeCommandListAppendHostFunction";
    address = servedByName ? findEntry(wanted) : nullptr;
    require(address);
}

ze_context_handle_t getDefaultContext(ze_driver_handle_t) {
    const std::lock_guard lock(driverLock);
    return theDriver().defaultContext;
}

void createContext(Driver &, const ze_context_desc_t &, ze_context_handle_t &context) {
    context = Context::create().handle();
}

void createContextEx(Driver &driver, const ze_context_desc_t &desc, uint32_t count,
                     ze_device_handle_t *devices, ze_context_handle_t &context) {
    std::ranges::for_each(array(devices, count), Device::from);
    createContext(driver, desc, context);
}

ze_result_t getContextStatus(Context &) { return scheduler::status(); }

} // namespace

Entries driverEntries() {
    return {
        ENTRY(zeInit, init),
        ENTRY(zeInitDrivers, initDrivers),
        ENTRY(zeDriverGet, getDrivers),
        ENTRY(zeDriverGetApiVersion, getApiVersion),
        ENTRY(zeDriverGetProperties, getProperties),
        ENTRY(zeDriverGetIpcProperties, getIpcProperties),
        ENTRY(zeDriverGetExtensionProperties, getExtensions),
        ENTRY(zeDriverGetExtensionFunctionAddress, getFunctionAddress),
        ENTRY_OF(extension::versionString, zeIntelGetDriverVersionString, getVersionString),
        {"zeDriverGetDefaultContext", reinterpret_cast<void *>(getDefaultContext), {}},
        ENTRY(zeContextCreate, createContext),
        ENTRY(zeContextCreateEx, createContextEx),
        ENTRY(zeContextDestroy, Context::destroy),
        ENTRY(zeContextGetStatus, getContextStatus),
    };
}

} // namespace device
