// What OpenCL has compiled from SPIR-V, kept in CALLPROOF_DEVICE_CACHE for later processes.
#pragma once

#include "opencl.h"
#include "spirv.h"

#include <filesystem>

namespace device {

// The place of one program in the cache. Without a cache, it holds and keeps nothing.
class CacheEntry {
public:
    CacheEntry(const opencl::Connection &connection, const std::vector<spirv::Unit> &units);

    // The program, built. Null if the entry is absent or damaged, or OpenCL refuses it.
    cl_program load() const;
    void store(cl_program program) const;

private:
    const opencl::Connection &connection;
    std::filesystem::path path;
};

} // namespace device
