// Reading and editing SPIR-V, as far as a driver must that leaves compiling to OpenCL.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace device {

struct Parameter {
    enum class Kind { value, pointer, local, image, sampler, opaque } kind;
    size_t size; // Of a value; 0 if unknown.
};

struct Signature {
    std::vector<Parameter> parameters;
    uint32_t requiredGroupSize[3] = {}, requiredSubgroupSize = 0;
    size_t position = 0; // Among its module's kernels.
};

namespace spirv {

using Words = std::vector<uint32_t>;

struct Malformed : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Variable {
    uint32_t id;
    size_t size;
    bool writable;
};

// One SPIR-V module, and what it declares.
struct Unit {
    explicit Unit(Words words);

    Words words;
    std::map<std::string, Signature> kernels;
    std::map<std::string, uint32_t> imports, exports; // With their ids.
    std::set<std::string> weakExports;
    bool usesFunctionPointers = false;
    std::map<std::string, Variable> globals; // By each name that the host may use.
};

bool hasMagic(std::string_view bytes);

// The modules in `bytes`, which may hold several end to end.
std::vector<Unit> parse(std::string_view bytes);

// The reverse.
inline std::string bytesOf(const std::vector<Unit> &units) {
    std::string bytes;
    for (const Unit &unit : units)
        bytes.append(reinterpret_cast<const char *>(unit.words.data()),
                     unit.words.size() * sizeof(uint32_t));
    return bytes;
}

// Whether a kernel requires a size of sub-group, and shares local memory without any barrier.
bool countsOnLockStep(const Unit &unit);

// False if the unit has no constant of that number.
bool specialize(Unit &unit, uint32_t number, const void *value);

// A copy without kernels that exports only `wanted`.
Unit asLibrary(const Unit &unit, const std::set<std::string> &wanted);

// A copy in which these functions are marked as called through a pointer.
Unit withIndirectCalls(const Unit &unit, const std::set<uint32_t> &functions);

// A copy in which these variables are constant pointers to memory that exists already.
Unit withAddresses(const Unit &unit, const std::map<uint32_t, const void *> &addresses);

} // namespace spirv
} // namespace device
