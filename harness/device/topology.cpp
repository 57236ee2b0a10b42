// Cards and their tiles, arranged as Intel's driver does under each ZE_FLAT_DEVICE_HIERARCHY.
#include "config.h"
#include "device.h"
#include "entry.h"

namespace device {
namespace {

// A card of which the mask leaves one tile is that tile, unless the two must be told apart.
Device &createCard(const Card &card) {
    const bool divided =
        card.tiles.size() > 1 || (config().tiles > 1 && config().hierarchy == Hierarchy::combined);
    Device &whole = Device::create(card.index, card.tiles);
    if (!divided) {
        whole.isTile = config().tiles > 1;
        return whole;
    }
    for (const uint32_t tile : card.tiles) {
        Device &part = Device::create(card.index, std::vector{tile});
        part.isTile = true;
        part.root = config().hierarchy == Hierarchy::flat ? nullptr : whole.handle();
        whole.subDevices.push_back(part.handle());
    }
    return whole;
}

void list(const std::vector<ze_device_handle_t> &devices, uint32_t &count,
          ze_device_handle_t *handles) {
    const auto out = enumerate(count, handles, devices.size());
    std::copy_n(devices.begin(), out.size(), out.begin());
}

void getDevices(Driver &driver, uint32_t &count, ze_device_handle_t *devices) {
    list(driver.devices, count, devices);
}

void getSubDevices(Device &device, uint32_t &count, ze_device_handle_t *devices) {
    list(device.subDevices, count, devices);
}

void getRootDevice(Device &device, ze_device_handle_t &root) { root = device.root; }

} // namespace

ze_device_uuid_t uuidOf(uint32_t card, std::optional<uint32_t> tile) {
    ze_device_uuid_t uuid{};
    uint8_t *place = std::ranges::copy(std::string_view("callproof"), uuid.id).out;
    place[0] = card;
    place[1] = tile ? *tile + 1 : 0;
    return uuid;
}

ze_device_uuid_t Device::uuid() const {
    return uuidOf(index, isTile ? std::optional(tiles[0]) : std::nullopt);
}

std::vector<ze_device_handle_t> createDevices() {
    std::vector<ze_device_handle_t> devices;
    for (const Card &card : config().visibleCards) {
        Device &whole = createCard(card);
        if (config().hierarchy == Hierarchy::composite || whole.subDevices.empty())
            devices.push_back(whole.handle());
        else
            std::ranges::copy(whole.subDevices, std::back_inserter(devices));
    }
    return devices;
}

Entries topologyEntries() {
    return {
        ENTRY(zeDeviceGet, getDevices),
        ENTRY(zeDeviceGetSubDevices, getSubDevices),
        ENTRY(zeDeviceGetRootDevice, getRootDevice),
        ENTRY(zesDeviceGet, getDevices),
    };
}

} // namespace device
