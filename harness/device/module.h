// Modules, and linking them.
#pragma once

#include "object.h"
#include "program.h"

#include <optional>

namespace device {

struct Module : Object<Module, ze_module_handle_t> {
    std::vector<spirv::Unit> units; // With their constants specialised.
    std::optional<Source> source;   // Instead, for OpenCL C.
    bool exportsFunctions = false, exportsVariables = false;

    std::map<std::string, Signature> kernels;
    std::set<std::string> imports; // That the module's own units do not define.

    std::shared_ptr<Program> program; // Null until the imports are resolved.
    bool createdUnlinked = false;

    // For each import that a dynamic link has resolved, the module that defines it.
    std::map<std::string, std::shared_ptr<const Module>> providers;

    // For each function whose address has been asked for, the program that holds it.
    std::map<std::string, std::shared_ptr<Program>> callables;
};

// The symbols that the units import and do not define. Throws BuildError for one defined twice.
std::set<std::string> unresolvedImports(const std::vector<spirv::Unit> &units);

// Resolves the imports of each unlinked module among the others. Throws BuildError.
void linkDynamically(const std::vector<Module *> &modules);

// Before the build: marks the functions that the module's own kernels may call through a pointer.
void markIndirectCalls(Module &module);

// The address through which any kernel can call that function or kernel of the module.
void *functionPointer(Module &module, const std::string &name);

} // namespace device
