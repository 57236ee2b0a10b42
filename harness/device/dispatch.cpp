// The dispatch tables that the loader asks for: the library's only exports.
#include "config.h"
#include "entry.h"

namespace device {
namespace {

using EntryMap = std::unordered_map<std::string_view, Entry>;

const EntryMap &offeredEntries() {
    static const EntryMap &offered = []() -> EntryMap & {
        auto &map = eternal<EntryMap>();
        for (const auto group :
             {appendEntries,   cacheEntries,      deviceEntries,    driverEntries,
              eventEntries,    graphEntries,      imageCopyEntries, imageEntries,
              ipcEventEntries, ipcMemoryEntries,  kernelEntries,    listEntries,
              memoryEntries,   memorySyncEntries, moduleEntries,    mutableEntries,
              queueEntries,    sysmanEntries,     topologyEntries,  virtualMemoryEntries})
            for (const Entry &entry : group())
                if (entry.extension.empty() || config().offers(entry.extension))
                    map.emplace(entry.name, entry);
        return map;
    }();
    return offered;
}

// Intel's driver has some functions before the version of the API that adopted them.
uint32_t firstVersion(const Entry &entry, uint32_t adopted) {
    if (entry.name == "zeCommandListAppendHostFunction")
        return makeVersion(1, 14);
    return entry.extension == extension::graphsExt ? 0 : adopted;
}

void *findEntry(std::string_view name, uint32_t adopted) {
    const auto found = offeredEntries().find(name);
    if (found == offeredEntries().end() ||
        config().apiVersion < firstVersion(found->second, adopted))
        return nullptr;
    return found->second.address;
}

ze_result_t unsupported() { return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE; }

void *noHandle() { return nullptr; }

struct Slot {
    const char *function;
    uint32_t version;
    bool returnsHandle;
};

template <class Result, class... Parameters>
constexpr bool returnsHandle(Result (**)(Parameters...)) {
    return std::is_pointer_v<Result>;
}

ze_result_t fill(uint32_t version, void *table, std::span<const Slot> slots) try {
    require(table, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    for (void **out = static_cast<void **>(table); const Slot &slot : slots) {
        if (slot.version <= version) { // An older loader's table is shorter.
            *out = findEntry(slot.function, slot.version);
            if (!*out)
                *out = slot.returnsHandle ? reinterpret_cast<void *>(noHandle)
                                          : reinterpret_cast<void *>(unsupported);
        }
        ++out;
    }
    return ZE_RESULT_SUCCESS;
} catch (const Failure &failure) {
    return failure.result;
}

} // namespace

void *findEntry(std::string_view name) { return findEntry(name, 0); }

#define SLOT(slot, function, version)                                                              \
    {#function, version, returnsHandle(static_cast<decltype(&table->slot)>(nullptr))},
#define GETTER(getter, Table, SLOTS)                                                               \
    extern "C" ZE_DLLEXPORT ze_result_t getter(uint32_t version, Table *table) {                   \
        static constexpr Slot slots[] = {SLOTS(SLOT)};                                             \
        return fill(version, table, slots);                                                        \
    }
ZE_DDI_TABLES(GETTER)
ZES_DDI_TABLES(GETTER)

} // namespace device
