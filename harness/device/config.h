// What the CALLPROOF_DEVICE_* environment variables say.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace device {

namespace extension {
constexpr std::string_view cacheReservation = "ZE_extension_cache_reservation";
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

constexpr uint32_t maxCards = 64, maxTiles = 4;

// What zeDeviceGet lists: cards, tiles, or tiles that lead to their cards.
enum class Hierarchy { composite, flat, combined };

struct Card {
    uint32_t index;
    std::vector<uint32_t> tiles;
};

struct Extension {
    std::string name;
    uint32_t version;
};

struct QueueGroup {
    bool copyOnly;
    uint32_t engines;
};

struct Config {
    std::string openclLibrary, openclDevice, cache;
    Schedule schedule;
    uint64_t seed;

    uint32_t cards, tiles; // The latter of each card.
    Hierarchy hierarchy;
    std::vector<Card> visibleCards; // What ZE_AFFINITY_MASK leaves of them.
    bool legacySysman;              // ZES_ENABLE_SYSMAN is on.

    uint32_t deviceId, ipVersion, apiVersion, mutableFlags, graphFlags;
    bool integrated, images, peerAccess, systemMemory, strictMemory;
    std::vector<uint32_t> driverVersion; // Major, minor, build.
    std::vector<QueueGroup> queueGroups;
    std::vector<Extension> extensions;

    bool offers(std::string_view extension) const;
    std::string dottedDriverVersion() const;

    // Intel's drivers check captures and counter-based events more closely after API 1.15.
    bool strict() const { return apiVersion > makeVersion(1, 15); }
};

// Read on first use. After a bad value, complains once and fails with UNINITIALIZED.
const Config &config();

} // namespace device
