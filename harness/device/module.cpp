#include "module.h"

#include "device.h"
#include "entry.h"

namespace device {
namespace {

// Intel's driver takes this format, which the specification does not list.
constexpr auto openclCFormat = static_cast<ze_module_format_t>(3);

struct BuildLog : Object<BuildLog, ze_module_build_log_handle_t> {
    std::string text;
};

// A log is made whenever one is asked for.
ze_result_t logged(ze_module_build_log_handle_t *handle, ze_result_t failure, auto build) {
    std::string text;
    ze_result_t result = failure;
    try {
        build();
        result = ZE_RESULT_SUCCESS;
    } catch (const std::runtime_error &error) {
        text = error.what();
    } catch (const Failure &refusal) {
        result = refusal.result;
    }
    if (handle) {
        BuildLog &log = BuildLog::create();
        log.text = text;
        *handle = log.handle();
    }
    return result;
}

// For SPIR-V the other flags only tune Intel's GPU compiler.
void applyFlags(Module &module, const char *flags) {
    module.exportsFunctions |= flags && std::strstr(flags, "-library-compilation");
    module.exportsVariables |= flags && std::strstr(flags, "-ze-take-global-address");
}

void addSpirv(Module &module, const void *input, size_t size,
              const ze_module_constants_t *constants) {
    require(input, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    require(size > 0, ZE_RESULT_ERROR_INVALID_SIZE);
    auto units = spirv::parse({static_cast<const char *>(input), size});
    for (uint32_t i = 0; constants && i < constants->numConstants; ++i) {
        bool found = false;
        for (auto &unit : units)
            found |=
                spirv::specialize(unit, constants->pConstantIds[i], constants->pConstantValues[i]);
        if (!found)
            throw BuildError("no specialisation constant has the id " +
                             std::to_string(constants->pConstantIds[i]));
    }
    std::ranges::move(units, std::back_inserter(module.units));
}

void readInputs(Module &module, const ze_module_desc_t &desc) {
    constexpr auto stype = ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC;
    requireOnlyChained(desc.pNext, {stype}, ZE_RESULT_ERROR_INVALID_ARGUMENT);
    const bool native = desc.format == ZE_MODULE_FORMAT_NATIVE;
    require(native || desc.format == ZE_MODULE_FORMAT_IL_SPIRV || desc.format == openclCFormat,
            ZE_RESULT_ERROR_INVALID_ENUMERATION);
    // A native binary no longer says how it was built.
    module.exportsFunctions = module.exportsVariables = native;
    if (const auto *inputs = chained<const ze_module_program_exp_desc_t>(desc.pNext, stype)) {
        require(inputs->count > 0 && inputs->pInputModules && inputs->inputSizes);
        for (uint32_t i = 0; i < inputs->count; ++i) {
            const auto *constants = inputs->pConstants ? inputs->pConstants[i] : nullptr;
            require(!native || !constants);
            addSpirv(module, inputs->pInputModules[i], inputs->inputSizes[i], constants);
            applyFlags(module, inputs->pBuildFlags ? inputs->pBuildFlags[i] : nullptr);
        }
    } else {
        require(desc.pInputModule, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
        const std::string_view input(reinterpret_cast<const char *>(desc.pInputModule),
                                     desc.inputSize);
        if (desc.format != ZE_MODULE_FORMAT_IL_SPIRV && !input.empty() && !spirv::hasMagic(input))
            module.source = Source::fromBinary(input, desc.pBuildFlags);
        else
            addSpirv(module, input.data(), input.size(), desc.pConstants);
    }
    applyFlags(module, desc.pBuildFlags);
}

void build(Module &module) {
    if (module.source) {
        module.program = Program::fromSource(*module.source);
        module.kernels = module.program->sourceKernels();
        return;
    }
    for (const auto &unit : module.units)
        for (const size_t before = module.kernels.size(); auto [name, signature] : unit.kernels) {
            signature.position += before;
            module.kernels.emplace(name, signature);
        }
    markIndirectCalls(module);
    module.imports = unresolvedImports(module.units);
    // Only a build tells whether OpenCL's compiler supplies the imports. Without a kernel it tells
    // nothing, as all the code is dropped.
    try {
        if (module.imports.empty() || !module.kernels.empty())
            module.program = Program::link(module.units);
    } catch (const BuildError &) {
        if (module.imports.empty() || !opencl::open() || !opencl::open()->takesSpirv)
            throw;
    }
    module.createdUnlinked = !module.program;
}

ze_result_t create(Context &, Device &, const ze_module_desc_t &desc, ze_module_handle_t &handle,
                   ze_module_build_log_handle_t *log) {
    return logged(log, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, [&] {
        Module module;
        {
            const Unlocked unlocked;
            readInputs(module, desc);
            build(module);
        }
        handle = Module::create(std::move(module)).handle();
    });
}

ze_result_t dynamicLink(uint32_t count, ze_module_handle_t *handles,
                        ze_module_build_log_handle_t *log) {
    std::vector<Module *> modules;
    for (const auto handle : array(handles, count))
        modules.push_back(&Module::from(handle));
    return logged(log, ZE_RESULT_ERROR_MODULE_LINK_FAILURE, [&] { linkDynamically(modules); });
}

void getNativeBinary(Module &module, size_t &size, uint8_t *out) {
    const auto binary = module.source ? module.source->binary() : spirv::bytesOf(module.units);
    size = 0; // Intel's driver takes the buffer to be large enough.
    returnBytes(binary, size, out);
}

void getGlobalPointer(Module &module, const char &name, size_t *size, void **address) {
    requireSupport(opencl::sharesHostMemory() && !module.source);
    for (const auto &unit : module.units) {
        const auto found = unit.globals.find(&name);
        if (found == unit.globals.end())
            continue;
        require(module.program != nullptr, ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED);
        // OpenCL may know the variable by another of its names.
        for (const auto &[alias, variable] : unit.globals) {
            void *base = variable.id == found->second.id ? module.program->global(alias) : nullptr;
            if (!base)
                continue;
            if (size)
                *size = variable.size;
            if (address)
                *address = base;
            return;
        }
    }
    fail(ZE_RESULT_ERROR_INVALID_ARGUMENT);
}

void getFunctionPointer(Module &module, const char &name, void *&address) {
    address = functionPointer(module, &name);
}

void getKernelNames(Module &module, uint32_t &count, const char **names) {
    std::multimap<size_t, const char *> inOrder;
    for (const auto &[name, signature] : module.kernels)
        inOrder.emplace(signature.position, name.c_str());
    auto kernel = inOrder.begin();
    for (const char *&name : enumerate(count, names, inOrder.size()))
        name = kernel++->second;
}

// As in Intel's driver, the flag stays after a successful link.
void getProperties(Module &module, ze_module_properties_t &properties) {
    properties.flags = module.createdUnlinked ? ZE_MODULE_PROPERTY_FLAG_IMPORTS : 0;
}

void getLog(BuildLog &log, size_t &size, char *text) { returnString(log.text, size, text); }

} // namespace

Entries moduleEntries() {
    return {
        ENTRY(zeModuleCreate, create),
        ENTRY(zeModuleDestroy, Module::destroy),
        ENTRY(zeModuleDynamicLink, dynamicLink),
        ENTRY(zeModuleGetNativeBinary, getNativeBinary),
        ENTRY(zeModuleGetGlobalPointer, getGlobalPointer),
        ENTRY(zeModuleGetFunctionPointer, getFunctionPointer),
        ENTRY(zeModuleGetKernelNames, getKernelNames),
        ENTRY(zeModuleGetProperties, getProperties),
        ENTRY(zeModuleBuildLogGetString, getLog),
        ENTRY(zeModuleBuildLogDestroy, BuildLog::destroy),
    };
}

} // namespace device
