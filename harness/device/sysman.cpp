// Sysman: which cards there are, and how much of their memory is free.
//
// After zesInit it has handles of its own for all cards, whatever the affinity mask. Under
// ZES_ENABLE_SYSMAN, a core handle stands for its card, but has only the memory of its own tiles.
#include "capacity.h"
#include "config.h"
#include "entry.h"

#include <map>
#include <numeric>
#include <unistd.h>

namespace device {
namespace {

struct MemoryModule : Object<MemoryModule, zes_mem_handle_t> {
    MemoryModule(uint32_t card, uint32_t tile) : card(card), tile(tile) {}
    const uint32_t card, tile;
};

struct ManagedCard {
    explicit ManagedCard(uint32_t index) {
        std::vector<uint32_t> tiles(config().tiles);
        std::iota(tiles.begin(), tiles.end(), 0);
        device = &Device::create(index, tiles);
        for (const uint32_t tile : tiles)
            modules.push_back(&MemoryModule::create(index, tile));
    }

    Device *device;
    std::vector<MemoryModule *> modules; // One for each tile.
};

ManagedCard &cardAt(uint32_t index) {
    return eternal<std::map<uint32_t, ManagedCard>>().try_emplace(index, index).first->second;
}

ManagedCard &cardOf(const Device &device) {
    ManagedCard &card = cardAt(device.index);
    require(card.device == &device || config().legacySysman, ZE_RESULT_ERROR_UNINITIALIZED);
    return card;
}

uint32_t subDeviceCount() { return config().tiles > 1 ? config().tiles : 0; }

Driver *sysmanDriver = nullptr;

void init(zes_init_flags_t flags) {
    require(flags <= ZES_INIT_FLAG_PLACEHOLDER, ZE_RESULT_ERROR_UNINITIALIZED);
    if (sysmanDriver)
        return;
    sysmanDriver = &Driver::create();
    for (uint32_t index = 0; index < config().cards; ++index)
        sysmanDriver->devices.push_back(cardAt(index).device->handle());
}

void getDrivers(uint32_t &count, ze_driver_handle_t *drivers) {
    require(sysmanDriver, ZE_RESULT_ERROR_UNINITIALIZED);
    std::ranges::fill(enumerate(count, drivers, 1), sysmanDriver->handle());
}

void getExtensions(Driver &, uint32_t &count, zes_driver_extension_properties_t *properties) {
    for (auto &out : enumerate(count, properties, 1)) {
        copyName(out.name, ZES_SYSMAN_DEVICE_MAPPING_EXP_NAME);
        out.version = makeVersion(1, 0);
    }
}

void findByUuid(Driver &, zes_uuid_t uuid, ze_device_handle_t &device, ze_bool_t &onSubDevice,
                uint32_t &subDeviceId) {
    for (uint32_t card = 0; card < config().cards; ++card) {
        const auto matches = [&](std::optional<uint32_t> tile) {
            if (!std::ranges::equal(uuid.id, uuidOf(card, tile).id))
                return false;
            device = cardAt(card).device->handle();
            onSubDevice = tile.has_value();
            subDeviceId = tile.value_or(0);
            return true;
        };
        if (matches(std::nullopt))
            return;
        for (uint32_t tile = 0; tile < subDeviceCount(); ++tile)
            if (matches(tile))
                return;
    }
    fail(ZE_RESULT_ERROR_INVALID_ARGUMENT);
}

void getProperties(Device &device, zes_device_properties_t &properties) {
    const Device &card = *cardOf(device).device;
    describe(card, properties.core);
    properties.numSubdevices = subDeviceCount();
    copyName(properties.serialNumber, "unknown");
    copyName(properties.boardNumber, "unknown");
    copyName(properties.brandName, "callproof");
    copyName(properties.vendorName, "callproof");
    copyName(properties.modelName, properties.core.name);
    copyName(properties.driverVersion, config().dottedDriverVersion());
    if (auto *more = chained<zes_device_ext_properties_t>(
            properties.pNext, ZES_STRUCTURE_TYPE_DEVICE_EXT_PROPERTIES)) {
        std::ranges::copy(card.uuid().id, more->uuid.id);
        more->type = ZES_DEVICE_TYPE_GPU;
        more->flags = config().integrated ? ZES_DEVICE_PROPERTY_FLAG_INTEGRATED : 0;
    }
}

void getSubDevices(Device &device, uint32_t &count, zes_subdevice_exp_properties_t *properties) {
    const uint32_t card = cardOf(device).device->index;
    for (uint32_t tile = 0; auto &out : enumerate(count, properties, subDeviceCount())) {
        std::ranges::copy(uuidOf(card, tile).id, out.uuid.id);
        out.subdeviceId = tile++;
    }
}

void getState(Device &device, zes_device_state_t &state) {
    cardOf(device);
    clear(state);
}

void getPciProperties(Device &device, zes_pci_properties_t &properties) {
    clear(properties);
    properties.address.bus = cardOf(device).device->pciBus();
    properties.maxSpeed = {-1, -1, -1}; // Unknown.
}

// Each process has a device of its own, so it sees no other.
void getProcesses(Device &device, uint32_t &count, zes_process_state_t *processes) {
    uint64_t used = 0;
    for (const MemoryModule *module : cardOf(device).modules)
        used += usedMemory(module->card, module->tile);
    for (auto &out : enumerate(count, processes, used > 0)) {
        clear(out);
        out.processId = getpid();
        out.memSize = used;
    }
}

void getMemoryModules(Device &device, uint32_t &count, zes_mem_handle_t *handles) {
    const auto &modules = cardOf(device).modules;
    for (auto tile = device.tiles.begin();
         auto &out : enumerate(count, handles, device.tiles.size()))
        out = modules[*tile++]->handle();
}

void getMemoryProperties(MemoryModule &module, zes_mem_properties_t &properties) {
    clear(properties);
    properties.type = ZES_MEM_TYPE_DDR;
    properties.onSubdevice = subDeviceCount() > 0;
    properties.subdeviceId = module.tile;
    properties.location = config().integrated ? ZES_MEM_LOC_SYSTEM : ZES_MEM_LOC_DEVICE;
    properties.physicalSize = memorySize;
    properties.busWidth = properties.numChannels = -1; // Unknown.
}

void getMemoryState(MemoryModule &module, zes_mem_state_t &state) {
    state.health = ZES_MEM_HEALTH_OK;
    state.free = availableMemory(module.card, module.tile);
    state.size = memorySize;
}

void hasNoEcc(Device &device, ze_bool_t &answer) {
    cardOf(device);
    answer = false;
}

void hasNone(Device &device, uint32_t &count, void *) {
    cardOf(device);
    count = 0;
}

} // namespace

Entries sysmanEntries() {
    return {
        ENTRY(zesInit, init),
        ENTRY(zesDriverGet, getDrivers),
        ENTRY(zesDriverGetExtensionProperties, getExtensions),
        ENTRY(zesDriverGetDeviceByUuidExp, findByUuid),
        ENTRY(zesDeviceGetProperties, getProperties),
        ENTRY(zesDeviceGetSubDevicePropertiesExp, getSubDevices),
        ENTRY(zesDeviceGetState, getState),
        ENTRY(zesDevicePciGetProperties, getPciProperties),
        ENTRY(zesDeviceProcessesGetState, getProcesses),
        ENTRY(zesDeviceEnumMemoryModules, getMemoryModules),
        ENTRY(zesMemoryGetProperties, getMemoryProperties),
        ENTRY(zesMemoryGetState, getMemoryState),
        ENTRY(zesDeviceEccAvailable, hasNoEcc),
        ENTRY(zesDeviceEccConfigurable, hasNoEcc),
        ENTRY(zesDeviceEnumDiagnosticTestSuites, hasNone),
        ENTRY(zesDeviceEnumEngineGroups, hasNone),
        ENTRY(zesDeviceEnumFabricPorts, hasNone),
        ENTRY(zesDeviceEnumFans, hasNone),
        ENTRY(zesDeviceEnumFirmwares, hasNone),
        ENTRY(zesDeviceEnumFrequencyDomains, hasNone),
        ENTRY(zesDeviceEnumLeds, hasNone),
        ENTRY(zesDeviceEnumOverclockDomains, hasNone),
        ENTRY(zesDeviceEnumPerformanceFactorDomains, hasNone),
        ENTRY(zesDeviceEnumPowerDomains, hasNone),
        ENTRY(zesDeviceEnumPsus, hasNone),
        ENTRY(zesDeviceEnumRasErrorSets, hasNone),
        ENTRY(zesDeviceEnumSchedulers, hasNone),
        ENTRY(zesDeviceEnumStandbyDomains, hasNone),
        ENTRY(zesDeviceEnumTemperatureSensors, hasNone),
    };
}

} // namespace device
