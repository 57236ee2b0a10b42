// Objects behind handles. A handle is the object's address, but is only ever looked up, so a
// stale one is an error rather than a crash. Pending work shares ownership of what it uses.
#pragma once

#include "error.h"
#include "process.h"

#include <memory>
#include <unordered_map>

namespace device {

template <class Self, class HandleType> class Object : public std::enable_shared_from_this<Self> {
public:
    using Handle = HandleType;

    template <class... Arguments> static Self &create(Arguments &&...arguments) {
        auto object = std::make_shared<Self>(std::forward<Arguments>(arguments)...);
        return *live().emplace(object->handle(), object).first->second;
    }

    static Self &from(Handle handle) {
        require(handle, ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
        const auto found = live().find(handle);
        require(found != live().end());
        return *found->second;
    }

    static void destroy(Self &object) { live().erase(object.handle()); }

    static bool exists() { return !live().empty(); }

    Handle handle() { return reinterpret_cast<Handle>(this); }

private:
    static auto &live() { return eternal<std::unordered_map<Handle, std::shared_ptr<Self>>>(); }
};

} // namespace device
