// Turns a plain C++ function into an entry point with the API's own signature.
//
// The function's parameter types say what is checked: `Event &` is a live handle, `Event *` an
// optional one, any other reference a pointer that must not be null. Returning nothing is success.
#pragma once

#include "object.h"
#include "strict/strict.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace device {

struct Entry {
    std::string_view name;
    void *address;
    std::string_view extension; // That the profile must list for the entry to exist, if any.
};
using Entries = std::vector<Entry>;

template <class T>
concept HasHandle = requires { typename T::Handle; };

template <class To, class From> To convert(From value) {
    using Target = std::remove_cvref_t<std::remove_pointer_t<To>>;
    if constexpr (HasHandle<Target> && std::is_pointer_v<To>) {
        return value ? &Target::from(value) : nullptr;
    } else if constexpr (HasHandle<Target>) {
        return Target::from(value);
    } else if constexpr (std::is_reference_v<To>) {
        require(value, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
        return *value;
    } else {
        return value;
    }
}

template <class Signature, auto function> struct Thunk;

template <class... Raw, class Result, class... Checked, Result (*function)(Checked...)>
struct Thunk<ze_result_t(Raw...), function> {
    static ze_result_t call(Raw... arguments) {
        const std::lock_guard lock(driverLock);
        const strict::Visit visit;
        try {
            if constexpr (std::is_void_v<Result>) {
                function(convert<Checked>(arguments)...);
                return ZE_RESULT_SUCCESS;
            } else {
                return function(convert<Checked>(arguments)...);
            }
        } catch (const Failure &failure) {
            return failure.result;
        } catch (const std::bad_alloc &) {
            return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
        } catch (const std::exception &error) {
            complain(error.what());
            return ZE_RESULT_ERROR_UNKNOWN;
        }
    }
};

#define ENTRY_OF(extension, name, function)                                                        \
    Entry { #name, reinterpret_cast<void *>(&Thunk<decltype(name), function>::call), extension }
#define ENTRY(name, function) ENTRY_OF({}, name, function)

Entries appendEntries();
Entries cacheEntries();
Entries deviceEntries();
Entries driverEntries();
Entries eventEntries();
Entries graphEntries();
Entries imageCopyEntries();
Entries imageEntries();
Entries ipcEventEntries();
Entries ipcMemoryEntries();
Entries kernelEntries();
Entries listEntries();
Entries memoryEntries();
Entries memorySyncEntries();
Entries moduleEntries();
Entries mutableEntries();
Entries queueEntries();
Entries sysmanEntries();
Entries topologyEntries();
Entries virtualMemoryEntries();

// The entry point of that name if the profile offers it, else null.
void *findEntry(std::string_view name);

struct ChainLink {
    uint32_t stype;
    const void *next;
};

inline ChainLink readLink(const void *structure) {
    ChainLink link;
    std::memcpy(&link, structure, sizeof link);
    return link;
}

template <class T> T *chained(const void *next, uint32_t stype) {
    while (next && readLink(next).stype != stype)
        next = readLink(next).next;
    return static_cast<T *>(const_cast<void *>(next));
}

inline void requireOnlyChained(const void *next, std::initializer_list<uint32_t> understood,
                               ze_result_t otherwise = ZE_RESULT_ERROR_UNSUPPORTED_FEATURE) {
    for (; next; next = readLink(next).next)
        require(std::ranges::count(understood, readLink(next).stype), otherwise);
}

// Zeroes a properties structure but for its type and chain.
template <class T> void clear(T &properties) {
    properties = T{.stype = properties.stype, .pNext = properties.pNext};
}

template <class T> std::span<T> array(T *elements, size_t count) {
    require(elements || !count, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    return {elements, count};
}

// The API's two-call idiom: settles the count and returns the elements to fill.
template <class T> std::span<T> enumerate(uint32_t &count, T *elements, size_t available) {
    const bool asksForCount = count == 0;
    if (asksForCount || count > available)
        count = available;
    return {elements, asksForCount || !elements ? 0 : count};
}

inline void returnBytes(std::string_view bytes, size_t &size, void *out) {
    size = out && size ? std::min(size, bytes.size()) : bytes.size();
    if (out)
        std::memcpy(out, bytes.data(), size);
}

inline void returnString(const std::string &text, size_t &size, char *out) {
    returnBytes({text.c_str(), text.size() + 1}, size, out);
    if (out)
        out[size - 1] = '\0';
}

template <size_t size> void copyName(char (&out)[size], std::string_view name) {
    out[name.copy(out, size - 1)] = '\0';
}

} // namespace device
