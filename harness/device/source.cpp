#include "source.h"

#include "error.h"
#include "program.h"

#include <sstream>

namespace device {
namespace {

constexpr std::string_view heading = "// OpenCL C:";

// Without the flags that are for Intel's GPU compiler alone.
std::string portable(const char *flags) {
    std::string options;
    std::istringstream words(flags ? flags : "");
    for (std::string flag; words >> flag;)
        if (!flag.starts_with("-ze-") && !flag.starts_with("-cl-intel-") &&
            flag != "-library-compilation")
            options += ' ' + flag;
    return options;
}

} // namespace

Source Source::fromBinary(std::string_view bytes, const char *flags) {
    static std::once_flag once; // Libraries ask for no build log.
    if (bytes.starts_with("\177ELF"))
        std::call_once(once, complain,
                       "a module of GPU machine code was refused. oneMKL does without; oneDNN does "
                       "so only with --device soft:xehp");
    if (bytes.ends_with('\0'))
        bytes.remove_suffix(1);
    if (bytes.find('\0') != bytes.npos)
        throw BuildError("the software device runs SPIR-V and OpenCL C, and no GPU's machine code");
    const size_t lineEnd = bytes.find('\n');
    if (!bytes.starts_with(heading) || lineEnd == bytes.npos)
        return {std::string(bytes), portable(flags)};
    return {std::string(bytes.substr(lineEnd + 1)),
            std::string(bytes.substr(heading.size(), lineEnd - heading.size()))};
}

std::string Source::binary() const { return std::string(heading) + options + '\n' + text; }

} // namespace device
