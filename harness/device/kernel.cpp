#include "kernel.h"

#include "entry.h"
#include "image.h"
#include "module.h"

namespace device {

using Kind = Parameter::Kind;

Launch::Launch(std::shared_ptr<KernelCode> kernelCode) : code(std::move(kernelCode)) {
    // An argument that is never set is zero.
    for (const Parameter &parameter : code->signature.parameters)
        arguments.push_back({std::string(parameter.size, '\0')});
    pins.resize(arguments.size());
    if (code->signature.requiredGroupSize[0])
        std::ranges::copy(code->signature.requiredGroupSize, groupSize.begin());
}

void Launch::setArgument(uint32_t index, size_t size, const void *value) {
    require(index < arguments.size());
    const Parameter &parameter = code->signature.parameters[index];
    Argument &argument = arguments[index];
    requireSupport(parameter.kind != Kind::opaque);
    if (parameter.kind == Kind::local) {
        argument.localSize = std::max<size_t>(size, 1);
        return;
    }
    if (parameter.kind == Kind::image || parameter.kind == Kind::sampler) {
        pins[index] = (parameter.kind == Kind::image ? bindImage : bindSampler)(argument, value);
        return;
    }
    if (parameter.kind == Kind::pointer) {
        void *address = nullptr;
        if (value)
            std::memcpy(&address, value, sizeof address);
        pins[index] = pin(address);
        size = sizeof address;
    }
    argument.bytes.assign(parameter.size ? parameter.size : size, '\0');
    if (value)
        std::memcpy(argument.bytes.data(), value, std::min(size, argument.bytes.size()));
}

void Launch::setArguments(void **values) {
    for (uint32_t index = 0; const void *value : array(values, arguments.size())) {
        const Parameter &parameter = code->signature.parameters[index];
        size_t size = parameter.size;
        requireSupport(size > 0);
        if (parameter.kind == Kind::local) {
            require(value, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
            std::memcpy(&size, value, sizeof size);
        }
        setArgument(index++, size, value);
    }
}

void Launch::setGroupSize(uint32_t x, uint32_t y, uint32_t z) {
    require(x && y && z);
    const std::array size{x, y, z};
    const auto &required = code->signature.requiredGroupSize;
    require(std::ranges::max(size) <= code->maxGroupSize &&
                uint64_t{x} * y * z <= code->maxGroupSize &&
                (!required[0] || std::ranges::equal(size, required)),
            ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
    groupSize = size;
}

bool Launch::run() const {
    if (kernelCount && *kernelCount <= place)
        return true;
    const auto [x, y, z] = indirectCount ? *indirectCount : groupCount;
    if (!x || !y || !z)
        return true;
    const std::array<size_t, 3> local{groupSize[0], groupSize[1], groupSize[2]};
    return code->run(arguments, {offset[0], offset[1], offset[2]},
                     {x * local[0], y * local[1], z * local[2]}, local);
}

namespace {

void create(Module &module, const ze_kernel_desc_t &desc, ze_kernel_handle_t &handle) {
    require(desc.pKernelName, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    require(module.program != nullptr, ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED);
    const auto found = module.kernels.find(desc.pKernelName);
    require(found != module.kernels.end(), ZE_RESULT_ERROR_INVALID_KERNEL_NAME);
    auto code = std::make_shared<KernelCode>(module.program, found->first, found->second);
    handle = Kernel::create(Launch(std::move(code))).handle();
}

void setArgument(Kernel &kernel, uint32_t index, size_t size, const void *value) {
    kernel.launch.setArgument(index, size, value);
}

void setGroupSize(Kernel &kernel, uint32_t x, uint32_t y, uint32_t z) {
    kernel.launch.setGroupSize(x, y, z);
}

void setGlobalOffset(Kernel &kernel, uint32_t x, uint32_t y, uint32_t z) {
    kernel.launch.offset = {x, y, z};
}

void suggestGroupSize(Kernel &kernel, uint32_t globalX, uint32_t globalY, uint32_t globalZ,
                      uint32_t &x, uint32_t &y, uint32_t &z) {
    require(globalX && globalY && globalZ, ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION);
    const KernelCode &code = *kernel.launch.code;
    uint32_t room = code.maxGroupSize;
    const auto choose = [&](uint32_t global, uint32_t required) {
        if (required)
            return required;
        uint32_t size = std::min(global, room);
        while (global % size)
            --size;
        room /= size;
        return size;
    };
    x = choose(globalX, code.signature.requiredGroupSize[0]);
    y = choose(globalY, code.signature.requiredGroupSize[1]);
    z = choose(globalZ, code.signature.requiredGroupSize[2]);
}

void suggestCooperativeGroups(Kernel &, uint32_t &count) { count = maxCooperativeGroups; }

void setIndirectAccess(Kernel &kernel, ze_kernel_indirect_access_flags_t flags) {
    kernel.indirectAccess |= flags;
}

void getIndirectAccess(Kernel &kernel, ze_kernel_indirect_access_flags_t &flags) {
    flags = kernel.indirectAccess;
}

void getProperties(Kernel &kernel, ze_kernel_properties_t &properties) {
    const KernelCode &code = *kernel.launch.code;
    clear(properties);
    properties.numKernelArgs = code.signature.parameters.size();
    properties.requiredGroupSizeX = code.signature.requiredGroupSize[0];
    properties.requiredGroupSizeY = code.signature.requiredGroupSize[1];
    properties.requiredGroupSizeZ = code.signature.requiredGroupSize[2];
    properties.requiredSubgroupSize = code.signature.requiredSubgroupSize;
    properties.maxSubgroupSize = code.maxSubgroupSize;
    properties.maxNumSubgroups = code.maxGroupSize / code.maxSubgroupSize;
    properties.localMemSize = code.localMemorySize;
    if (auto *preferred = chained<ze_kernel_preferred_group_size_properties_t>(
            properties.pNext, ZE_STRUCTURE_TYPE_KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES))
        preferred->preferredMultiple = code.maxSubgroupSize;
    if (auto *largest = chained<ze_kernel_max_group_size_properties_ext_t>(
            properties.pNext, ZE_STRUCTURE_TYPE_KERNEL_MAX_GROUP_SIZE_EXT_PROPERTIES))
        largest->maxGroupSize = code.maxGroupSize;
}

void getName(Kernel &kernel, size_t &size, char *name) {
    returnString(kernel.launch.code->name, size, name);
}

} // namespace

Entries kernelEntries() {
    return {
        ENTRY(zeKernelCreate, create),
        ENTRY(zeKernelDestroy, Kernel::destroy),
        ENTRY(zeKernelSetArgumentValue, setArgument),
        ENTRY(zeKernelSetGroupSize, setGroupSize),
        ENTRY_OF("ZE_experimental_global_offset", zeKernelSetGlobalOffsetExp, setGlobalOffset),
        ENTRY(zeKernelSuggestGroupSize, suggestGroupSize),
        ENTRY(zeKernelSuggestMaxCooperativeGroupCount, suggestCooperativeGroups),
        ENTRY(zeKernelSetIndirectAccess, setIndirectAccess),
        ENTRY(zeKernelGetIndirectAccess, getIndirectAccess),
        ENTRY(zeKernelGetProperties, getProperties),
        ENTRY(zeKernelGetName, getName),
    };
}

} // namespace device
