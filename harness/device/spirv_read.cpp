#include "spirv_format.h"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

namespace device::spirv {
namespace {

struct Type {
    size_t size = 0, alignment = 1; // Size 0: a pipe, an event or the like.
    bool isPointer = false;
    uint32_t storage = 0, pointee = 0;
    Parameter::Kind kind = Parameter::Kind::value; // Unless it is a pointer.
};

size_t roundUp(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

// One pass is enough, since names and decorations precede types, and types precede their uses.
class Reader {
public:
    explicit Reader(Unit &unit) : unit(unit) {}

    void read(const Instruction &in) {
        switch (in.op()) {
        case OpCapability:
            unit.usesFunctionPointers |= in[0] == FunctionPointers;
            break;
        case OpName:
            names[in[0]].push_back(in.string(1));
            break;
        case OpEntryPoint:
            entryPoints[in[1]] = &unit.kernels[in.string(2)];
            entryPoints[in[1]]->position = unit.kernels.size() - 1;
            break;
        case OpExecutionMode:
            return readMode(in);
        case OpDecorate:
            return readDecoration(in);
        case OpConstant:
        case OpSpecConstant:
            constants[in[1]] = in[2];
            break;
        case OpVariable:
            return readVariable(in);
        case OpFunction:
            current = entryPoints.contains(in[1]) ? entryPoints[in[1]] : nullptr;
            break;
        case OpFunctionParameter:
            if (current)
                current->parameters.push_back(parameter(types[in[0]]));
            break;
        default:
            readType(in);
        }
    }

private:
    void readMode(const Instruction &in) {
        if (!entryPoints.contains(in[0]))
            return;
        Signature &kernel = *entryPoints[in[0]];
        if (in[1] == LocalSize)
            std::ranges::copy(std::array{in[2], in[3], in[4]}, kernel.requiredGroupSize);
        if (in[1] == SubgroupSize)
            kernel.requiredSubgroupSize = in[2];
    }

    void readDecoration(const Instruction &in) {
        switch (in[1]) {
        case CPacked:
            packed.insert(in[0]);
            break;
        case Constant:
            readOnly.insert(in[0]);
            break;
        case HostAccess:
        case HostAccessPreview:
            names[in[0]].push_back(in.string(3));
            break;
        case LinkageAttributes:
            const std::string name = in.string(2);
            const uint32_t linkage = in.words.back();
            (linkage == Import ? unit.imports : unit.exports)[name] = in[0];
            if (linkage != Import && linkage != Export)
                unit.weakExports.insert(name);
            names[in[0]].push_back(name);
        }
    }

    void readVariable(const Instruction &in) {
        const bool imported = std::ranges::any_of(
            names[in[1]], [&](const std::string &name) { return unit.imports.contains(name); });
        if (imported || (in[2] != CrossWorkgroup && in[2] != UniformConstant))
            return;
        const Variable variable{in[1], types[types[in[0]].pointee].size,
                                in[2] == CrossWorkgroup && !readOnly.contains(in[1])};
        for (const std::string &name : names[in[1]])
            unit.globals[name] = variable;
    }

    void readType(const Instruction &in) {
        const auto aligned = [](size_t size) { return Type{size, std::max<size_t>(size, 1)}; };
        switch (in.op()) {
        case OpTypeBool:
            types[in[0]] = aligned(1);
            break;
        case OpTypeInt:
        case OpTypeFloat:
            types[in[0]] = aligned(in[1] / 8);
            break;
        case OpTypeVector:
            types[in[0]] = aligned(types[in[1]].size * std::bit_ceil(uint64_t{in[2]}));
            break;
        case OpTypeImage:
            types[in[0]] = {.size = sizeof(void *), .kind = Parameter::Kind::image};
            break;
        case OpTypeSampler:
            types[in[0]] = {.size = sizeof(void *), .kind = Parameter::Kind::sampler};
            break;
        case OpTypeArray:
            types[in[0]] = {types[in[1]].size * constants[in[2]], types[in[1]].alignment};
            break;
        case OpTypeStruct:
            types[in[0]] = layOut(in);
            break;
        case OpTypePointer:
            types[in[0]] = {sizeof(void *), sizeof(void *), true, in[1], in[2]};
            break;
        case OpTypeForwardPointer:
            types[in[0]] = aligned(sizeof(void *));
        }
    }

    Type layOut(const Instruction &in) {
        Type whole;
        for (size_t operand = 1; operand < in.operandCount(); ++operand) {
            const Type member = types[in[operand]];
            const size_t alignment = packed.contains(in[0]) ? 1 : member.alignment;
            whole.size = roundUp(whole.size, alignment) + member.size;
            whole.alignment = std::max(whole.alignment, alignment);
        }
        whole.size = roundUp(whole.size, whole.alignment);
        return whole;
    }

    Parameter parameter(const Type type) {
        using Kind = Parameter::Kind;
        if (!type.isPointer)
            return {type.size ? type.kind : Kind::opaque, type.size};
        if (type.storage == Function) // A structure passed by value.
            return {Kind::value, types[type.pointee].size};
        return {type.storage == Workgroup ? Kind::local : Kind::pointer, type.size};
    }

    Unit &unit;
    Signature *current = nullptr;
    std::unordered_map<uint32_t, Signature *> entryPoints;
    std::unordered_map<uint32_t, Type> types;
    std::unordered_map<uint32_t, uint32_t> constants;
    std::unordered_map<uint32_t, std::vector<std::string>> names;
    std::set<uint32_t> packed, readOnly;
};

} // namespace

Unit::Unit(Words given) : words(std::move(given)) {
    Reader reader(*this);
    for (const Instruction &instruction : instructions(words))
        reader.read(instruction);
}

bool countsOnLockStep(const Unit &unit) {
    bool hasLocalMemory = false;
    for (const Instruction &in : instructions(unit.words)) {
        if (in.op() == OpControlBarrier)
            return false;
        hasLocalMemory |= in.op() == OpTypePointer && in[1] == Workgroup;
    }
    return hasLocalMemory && std::ranges::any_of(unit.kernels, [](const auto &kernel) {
               return kernel.second.requiredSubgroupSize != 0;
           });
}

bool hasMagic(std::string_view bytes) {
    return bytes.size() >= sizeof magic && std::memcmp(bytes.data(), &magic, sizeof magic) == 0;
}

std::vector<Unit> parse(std::string_view bytes) {
    if (!hasMagic(bytes) || bytes.size() % sizeof(uint32_t))
        throw Malformed("the input is not SPIR-V");
    Words words(bytes.size() / sizeof(uint32_t));
    std::memcpy(words.data(), bytes.data(), bytes.size());
    std::vector<Unit> units;
    for (std::span<const uint32_t> rest = words; !rest.empty();) {
        if (rest.size() <= headerWords)
            throw Malformed("the module is empty");
        // The magic number is no instruction's first word, so it marks the next module.
        size_t end = headerWords;
        while (end < rest.size() && rest[end] != magic)
            end += firstOf(rest.subspan(end)).words.size();
        units.emplace_back(Words(rest.begin(), rest.begin() + end));
        rest = rest.subspan(end);
    }
    return units;
}

} // namespace device::spirv
