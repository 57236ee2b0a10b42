#include "config.h"

#include "error.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <optional>
#include <stdexcept>

namespace device {
namespace {

constexpr struct {
    std::string_view name;
    uint32_t version = makeVersion(1, 0);
} implementedExtensions[] = {
    {extension::cacheReservation},
    {extension::counterEvents},
    {extension::counterPools},
    {extension::graphsExp},
    {extension::graphsExt},
    {extension::listAppend},
    {extension::memorySync},
    {extension::mutableLists, makeVersion(1, 1)},
    {extension::versionString},
    {"ZEX_intel_experimental_queue_copy_operations_offload_hint"},
    {"ZE_experimental_event_query_timestamps"},
    {"ZE_experimental_global_offset"},
    {"ZE_experimental_image_memory_properties"},
    {"ZE_experimental_module_program"},
    {"ZE_experimental_relaxed_allocation_limits"},
    {"ZE_extension_device_ip_version"},
    {"ZE_extension_device_usablemem_size_properties"},
    {"ZE_extension_eu_count"},
    {"ZE_extension_event_query_kernel_timestamps"},
    {"ZE_extension_float_atomics"},
    {"ZE_extension_image_copy"},
    {"ZE_extension_image_query_alloc_properties"},
    {"ZE_extension_image_view"},
    {"ZE_extension_kernel_max_group_size_properties"},
    {"ZE_extension_linkonce_odr"},
    {"ZE_extension_memory_free_policies"},
    {"ZE_extension_pci_properties"},
};

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        parts.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

template <class T> std::optional<T> parseNumber(std::string_view text) {
    const bool isHex = text.starts_with("0x");
    text.remove_prefix(isHex ? 2 : 0);
    T value;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, isHex ? 16 : 10);
    return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

class Variable {
public:
    Variable(std::string_view suffix, const char *fallback)
        : name("CALLPROOF_DEVICE_" + std::string(suffix)) {
        const char *value = std::getenv(name.c_str());
        text = value ? value : fallback;
    }

    void expect(bool condition, const std::string &form) const {
        if (!condition)
            throw std::invalid_argument(name + " is '" + text + "', but must be " + form);
    }

    template <class T = uint32_t>
    T number(T least = 0, T most = std::numeric_limits<T>::max()) const {
        const auto value = parseNumber<T>(text);
        expect(value && least <= *value && *value <= most,
               "a number from " + std::to_string(least) + " to " + std::to_string(most));
        return *value;
    }

    std::vector<uint32_t> dotted(std::string_view part, size_t count, const char *form) const {
        std::vector<uint32_t> numbers;
        for (const auto piece : split(part, '.')) {
            const auto value = parseNumber<uint16_t>(piece);
            expect(value.has_value(), form);
            numbers.push_back(*value);
        }
        expect(numbers.size() == count, form);
        return numbers;
    }

    uint32_t version(std::string_view part, const char *form) const {
        const auto numbers = dotted(part, 2, form);
        return makeVersion(numbers[0], numbers[1]);
    }

    std::string name, text;
};

bool readStrictMemory() { return Variable("STRICT_MEMORY", "0").number(0u, 1u) == 1; }

Schedule readSchedule() {
    // The longer a command is pending, the more strict memory sees.
    const Variable variable("SCHEDULE", readStrictMemory() ? "lazy" : "eager");
    if (variable.text == "lazy")
        return Schedule::lazy;
    if (variable.text == "reverse")
        return Schedule::reverse;
    if (variable.text == "random")
        return Schedule::random;
    variable.expect(variable.text == "eager", "eager, lazy, reverse or random");
    return Schedule::eager;
}

std::vector<QueueGroup> readQueueGroups() {
    const Variable variable("QUEUE_GROUPS", "compute:1,copy:1,copy:2");
    const char *form = "a list such as compute:1,copy:2 with a compute group";
    std::vector<QueueGroup> groups;
    for (const auto item : split(variable.text, ',')) {
        const auto parts = split(item, ':');
        variable.expect(parts.size() == 2 && (parts[0] == "compute" || parts[0] == "copy"), form);
        const auto engines = parseNumber<uint8_t>(parts[1]);
        variable.expect(engines > 0, form);
        groups.push_back({parts[0] == "copy", *engines});
    }
    variable.expect(!std::ranges::all_of(groups, &QueueGroup::copyOnly), form);
    return groups;
}

std::vector<Extension> readExtensions() {
    const Variable variable("EXTENSIONS", "*");
    const char *form = "a list such as ZE_extension_eu_count:1.0,ZEX_counter_based_event:1.0";
    std::vector<Extension> extensions;
    if (variable.text == "*") {
        for (const auto &[name, version] : implementedExtensions)
            extensions.push_back({std::string(name), version});
        return extensions;
    }
    for (const auto item : split(variable.text, ',')) {
        const auto parts = split(item, ':');
        variable.expect(parts.size() == 2, form);
        const uint32_t wanted = variable.version(parts[1], form);
        for (const auto &[name, version] : implementedExtensions)
            if (name == parts[0])
                extensions.push_back({std::string(name), std::min(wanted, version)});
    }
    return extensions;
}

std::string_view environment(const char *name) {
    const char *value = std::getenv(name);
    return value ? value : "";
}

// None if cards are not to be divided. Intel's driver too ignores a name that it does not know.
std::optional<Hierarchy> readHierarchy() {
    const Variable fallback("HIERARCHY", "composite");
    constexpr struct {
        std::string_view variable, setting;
        Hierarchy value;
    } names[] = {{"COMPOSITE", "composite", Hierarchy::composite},
                 {"FLAT", "flat", Hierarchy::flat},
                 {"COMBINED", "combined", Hierarchy::combined}};
    for (const auto &name : names)
        if (name.variable == environment("ZE_FLAT_DEVICE_HIERARCHY"))
            return name.value;
    for (const auto &name : names)
        if (name.setting == fallback.text)
            return name.value;
    fallback.expect(fallback.text == "none", "composite, flat, combined or none");
    return std::nullopt;
}

// As in Intel's driver, the mask keeps the devices' order and ignores what names no device.
std::vector<Card> readVisibleCards(uint32_t cards, uint32_t tiles, Hierarchy hierarchy) {
    std::string mask(environment("ZE_AFFINITY_MASK"));
    std::erase(mask, ' ');
    const auto items = split(mask, ',');
    const auto names = [&](const std::string &item) { return std::ranges::count(items, item) > 0; };
    const auto shows = [&](uint32_t card, uint32_t tile) {
        if (hierarchy != Hierarchy::composite)
            return names(std::to_string(card * tiles + tile));
        const std::string whole = std::to_string(card);
        return names(whole) || names(whole + '.' + std::to_string(tile));
    };
    std::vector<Card> visible;
    for (uint32_t index = 0; index < cards; ++index) {
        Card card{index, {}};
        for (uint32_t tile = 0; tile < tiles; ++tile)
            if (mask.empty() || mask == "default" || shows(index, tile))
                card.tiles.push_back(tile);
        if (!card.tiles.empty())
            visible.push_back(card);
    }
    return visible;
}

const Config *read() try {
    const Variable api("API_VERSION", "1.17"), driver("DRIVER_VERSION", "1.17.40000");
    const auto divided = readHierarchy();
    const auto hierarchy = divided.value_or(Hierarchy::composite);
    const uint32_t cards = Variable("COUNT", "1").number(1u, maxCards);
    const uint32_t tiles = divided ? Variable("TILES", "1").number(1u, maxTiles) : 1;
    const Config result{
        .openclLibrary = Variable("OPENCL", "").text,
        .openclDevice = Variable("OPENCL_DEVICE", "").text,
        .cache = Variable("CACHE", "").text,
        .schedule = readSchedule(),
        .seed = Variable("SEED", "0").number<uint64_t>(),
        .cards = cards,
        .tiles = tiles,
        .hierarchy = hierarchy,
        .visibleCards = readVisibleCards(cards, tiles, hierarchy),
        .legacySysman = parseNumber<uint32_t>(environment("ZES_ENABLE_SYSMAN")) > 0u,
        .deviceId = Variable("ID", "0xe20b").number(),
        .ipVersion = Variable("IP_VERSION", "0x05004000").number(),
        .apiVersion = api.version(api.text, "major.minor"),
        .mutableFlags = Variable("MUTABLE_FLAGS", "0x7f").number(0u, 0x7fu),
        .graphFlags = Variable("GRAPH_FLAGS", "1").number(0u, 1u),
        .integrated = Variable("INTEGRATED", "0").number(0u, 1u) == 1,
        .images = Variable("IMAGES", "1").number(0u, 1u) == 1,
        .peerAccess = Variable("PEER_ACCESS", "1").number(0u, 1u) == 1,
        .systemMemory = Variable("SYSTEM_MEMORY", "1").number(0u, 1u) == 1,
        .strictMemory = readStrictMemory(),
        .driverVersion = driver.dotted(driver.text, 3, "major.minor.build"),
        .queueGroups = readQueueGroups(),
        .extensions = readExtensions(),
    };
    return new Config(result);
} catch (const std::invalid_argument &error) {
    complain(error.what());
    return nullptr;
}

} // namespace

bool Config::offers(std::string_view extension) const {
    return std::ranges::count(extensions, extension, &Extension::name) > 0;
}

std::string Config::dottedDriverVersion() const {
    return std::to_string(driverVersion[0]) + '.' + std::to_string(driverVersion[1]) + '.' +
           std::to_string(driverVersion[2]);
}

const Config &config() {
    static const Config *const instance = read();
    require(instance, ZE_RESULT_ERROR_UNINITIALIZED);
    return *instance;
}

} // namespace device
