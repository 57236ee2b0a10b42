// How a call fails: by an exception that the entry point turns into a result code.
#pragma once

#include "oneapi.h"

#include <cstdio>
#include <string>

namespace device {

struct Failure {
    ze_result_t result;
};

[[noreturn]] inline void fail(ze_result_t result) { throw Failure{result}; }

inline void require(bool condition, ze_result_t otherwise = ZE_RESULT_ERROR_INVALID_ARGUMENT) {
    if (!condition)
        fail(otherwise);
}

inline void requireSupport(bool condition) {
    require(condition, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
}

// For what a result code cannot say.
inline void complain(const std::string &message) {
    std::fprintf(stderr, "callproof device: %s\n", message.c_str());
}

inline std::string hex(const void *address) {
    char text[19];
    std::snprintf(text, sizeof text, "%p", address);
    return text;
}

} // namespace device
