// What the CALLPROOF_DEVICE_* environment variables say.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace device {

namespace extension {
constexpr std::string_view counterEvents = "ZEX_counter_based_event";
constexpr std::string_view counterPools = "ZE_experimental_event_pool_counter_based";
constexpr std::string_view graphsExp = "ZE_experimental_record_replay_graph";
constexpr std::string_view graphsExt = "ZE_extension_record_replay_graph";
constexpr std::string_view listAppend = "ZE_experimental_immediate_command_list_append";
constexpr std::string_view memorySync = "ZE_intel_experimental_command_list_memory_sync";
constexpr std::string_view mutableLists = "ZE_experimental_mutable_command_list";
constexpr std::string_view versionString = "ZE_intel_get_driver_version_string";
} // namespace extension

constexpr uint32_t makeVersion(uint32_t major, uint32_t minor) { return major << 16 | minor; }

enum class Schedule { eager, lazy, reverse, random };

struct Extension {
    std::string name;
    uint32_t version;
};

struct QueueGroup {
    bool copyOnly;
    uint32_t engines;
};

struct Config {
    std::string openclLibrary, openclDevice;
    Schedule schedule;
    uint64_t seed;
    std::vector<uint32_t> visibleDevices;

    uint32_t deviceId, ipVersion, apiVersion, mutableFlags, graphFlags;
    bool integrated, peerAccess;
    std::vector<uint32_t> driverVersion; // Major, minor, build.
    std::vector<QueueGroup> queueGroups;
    std::vector<Extension> extensions;

    bool offers(std::string_view extension) const;

    // Intel's drivers check captures and counter-based events more closely after API 1.15.
    bool strict() const { return apiVersion > makeVersion(1, 15); }
};

// Read on first use. After a bad value, complains once and fails with UNINITIALIZED.
const Config &config();

} // namespace device
