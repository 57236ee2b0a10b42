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
    {extension::counterEvents},
    {extension::counterPools},
    {extension::graphsExp},
    {extension::graphsExt},
    {extension::listAppend},
    {extension::memorySync},
    {extension::mutableLists, makeVersion(1, 1)},
    {extension::versionString},
    {"ZEX_intel_experimental_queue_copy_operations_offload_hint"},
    {"ZE_experimental_global_offset"},
    {"ZE_experimental_module_program"},
    {"ZE_experimental_relaxed_allocation_limits"},
    {"ZE_extension_device_ip_version"},
    {"ZE_extension_eu_count"},
    {"ZE_extension_float_atomics"},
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

Schedule readSchedule() {
    const Variable variable("SCHEDULE", "eager");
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

// As in Intel's driver, the mask keeps the devices' order and ignores what names no device.
std::vector<uint32_t> readVisibleDevices() {
    const uint32_t count = Variable("COUNT", "1").number(1u, 64u);
    const char *mask = std::getenv("ZE_AFFINITY_MASK");
    const auto items = split(mask && std::string_view(mask) != "default" ? mask : "", ',');
    std::vector<uint32_t> visible;
    for (uint32_t index = 0; index < count; ++index) {
        const auto names = [number = std::to_string(index)](std::string_view item) {
            return item == number || item == number + ".0";
        };
        if (items.empty() || std::ranges::any_of(items, names))
            visible.push_back(index);
    }
    return visible;
}

const Config *read() try {
    const Variable api("API_VERSION", "1.17"), driver("DRIVER_VERSION", "1.17.40000");
    const Config result{
        .openclLibrary = Variable("OPENCL", "").text,
        .openclDevice = Variable("OPENCL_DEVICE", "").text,
        .schedule = readSchedule(),
        .seed = Variable("SEED", "0").number<uint64_t>(),
        .visibleDevices = readVisibleDevices(),
        .deviceId = Variable("ID", "0xe20b").number(),
        .ipVersion = Variable("IP_VERSION", "0x05004000").number(),
        .apiVersion = api.version(api.text, "major.minor"),
        .mutableFlags = Variable("MUTABLE_FLAGS", "0x7f").number(0u, 0x7fu),
        .graphFlags = Variable("GRAPH_FLAGS", "1").number(0u, 1u),
        .integrated = Variable("INTEGRATED", "0").number(0u, 1u) == 1,
        .peerAccess = Variable("PEER_ACCESS", "1").number(0u, 1u) == 1,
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

const Config &config() {
    static const Config *const instance = read();
    require(instance, ZE_RESULT_ERROR_UNINITIALIZED);
    return *instance;
}

} // namespace device
