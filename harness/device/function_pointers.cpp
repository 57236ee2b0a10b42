// zeModuleGetFunctionPointer. OpenCL keeps a function only if it is marked as called indirectly,
// and passes it the work-item's place only from kernels that were compiled with it. So a module
// that uses function pointers has all its functions marked. In any other, one is marked when it is
// asked for, in a copy that is linked as an import would be.
#include "module.h"

#include <algorithm>

namespace device {
namespace {

bool exportsFunction(const spirv::Unit &unit, const std::string &name) {
    return unit.exports.contains(name) && !unit.globals.contains(name) &&
           !unit.kernels.contains(name);
}

std::shared_ptr<Program> buildCallable(const Module &module, const std::string &name) {
    const auto provider = std::make_shared<Module>(module);
    for (auto &unit : provider->units)
        if (exportsFunction(unit, name))
            unit = spirv::withIndirectCalls(unit, {unit.exports.at(name)});
    Module importer;
    importer.imports = {name};
    linkDynamically({&importer, provider.get()});
    return importer.program;
}

void *addressIn(const Program &program, const std::string &name) {
    using Query = cl_status (*)(cl_device_id, cl_program, const char *, void **);
    const opencl::Connection &connection = *opencl::open();
    const auto query = reinterpret_cast<Query>(icd->clGetExtensionFunctionAddressForPlatform(
        connection.platform, "clGetDeviceFunctionPointerINTEL"));
    void *address = nullptr;
    requireSupport(query && query(connection.device, program.id, name.c_str(), &address) == 0);
    return address;
}

} // namespace

void markIndirectCalls(Module &module) {
    for (auto &unit : module.units) {
        if (!module.exportsFunctions || !unit.usesFunctionPointers)
            continue;
        std::set<uint32_t> functions;
        for (const auto &[name, id] : unit.exports)
            if (exportsFunction(unit, name))
                functions.insert(id);
        unit = spirv::withIndirectCalls(unit, functions);
    }
}

void *functionPointer(Module &module, const std::string &name) {
    requireSupport(opencl::sharesHostMemory());
    require(module.program != nullptr, ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED);
    if (module.kernels.contains(name))
        return addressIn(*module.program, name);
    requireSupport(module.exportsFunctions && !module.source);
    const auto unit =
        std::ranges::find_if(module.units, [&](auto &it) { return exportsFunction(it, name); });
    require(unit != module.units.end(), ZE_RESULT_ERROR_INVALID_FUNCTION_NAME);
    if (unit->usesFunctionPointers)
        return addressIn(*module.program, name);
    if (!module.callables.contains(name))
        module.callables.emplace(name, buildCallable(module, name));
    return addressIn(*module.callables[name], name);
}

} // namespace device
