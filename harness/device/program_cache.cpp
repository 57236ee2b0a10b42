#include "program_cache.h"

#include "config.h"
#include "error.h"
#include "process.h"

#include <fstream>
#include <mutex>
#include <sstream>
#include <unistd.h>

namespace device {
namespace {

std::string digest(std::string_view bytes) {
    return std::to_string(std::hash<std::string_view>{}(bytes));
}

std::string contents(const std::filesystem::path &path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return std::move(bytes).str();
}

// With the variables that steer Intel's CPU runtime.
std::string describeCompiler(const opencl::Connection &connection) {
    std::string description =
        connection.name +
        opencl::askText(icd->clGetDeviceInfo, connection.device, CL_DRIVER_VERSION);
    for (char **variable = environ; *variable; ++variable)
        if (std::string_view(*variable).starts_with("CL_CONFIG_"))
            description += *variable;
    return description;
}

} // namespace

CacheEntry::CacheEntry(const opencl::Connection &connection, const std::vector<spirv::Unit> &units)
    : connection(connection) {
    if (config().cache.empty())
        return;
    path = std::filesystem::path(config().cache) / digest(describeCompiler(connection)) /
           digest(spirv::bytesOf(units));
}

// A file holds the binary after a line with its digest.
cl_program CacheEntry::load() const {
    const std::string file = path.empty() ? "" : contents(path);
    const auto binary = std::string_view(file).substr(file.find('\n') + 1);
    if (!file.starts_with(digest(binary) + '\n'))
        return nullptr;
    const size_t size = binary.size();
    const auto *bytes = reinterpret_cast<const uint8_t *>(binary.data());
    const cl_program program = icd->clCreateProgramWithBinary(
        connection.context, 1, &connection.device, &size, &bytes, nullptr, nullptr);
    if (!program || icd->clBuildProgram(program, 1, &connection.device, "", nullptr, nullptr) == 0)
        return program;
    icd->clReleaseProgram(program);
    return nullptr;
}

void CacheEntry::store(cl_program program) const {
    if (path.empty())
        return;
    std::string binary(opencl::ask<size_t>(icd->clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES),
                       '\0');
    char *buffer = binary.data();
    if (icd->clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof buffer, &buffer, nullptr) != 0)
        return;
    // Other processes may be reading the entry, or writing it too.
    const auto draft = path.string() + '.' + std::to_string(threadId());
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if ((std::ofstream(draft, std::ios::binary) << digest(binary) << '\n' << binary).flush())
        std::filesystem::rename(draft, path, error);
    else
        error.assign(errno, std::generic_category());
    if (error) {
        static std::once_flag once;
        std::call_once(once, complain,
                       "cannot write to CALLPROOF_DEVICE_CACHE: " + error.message());
        std::filesystem::remove(draft, error);
    }
}

} // namespace device
