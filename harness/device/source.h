// OpenCL C as the software device's native code.
#pragma once

#include <string>
#include <string_view>

namespace device {

struct Source {
    std::string text;
    std::string options; // For OpenCL's compiler.

    // A binary is the text after a first line of `// OpenCL C: OPTIONS`. Bare text is taken too,
    // and only then do the flags count. Throws BuildError for anything else.
    static Source fromBinary(std::string_view bytes, const char *flags);
    std::string binary() const;

    bool operator==(const Source &) const = default;
};

} // namespace device
