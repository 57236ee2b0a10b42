#include "spirv_format.h"

#include <algorithm>
#include <utility>

namespace device::spirv {
namespace {

void emit(Words &out, Op op, std::initializer_list<uint32_t> operands) {
    out.push_back((operands.size() + 1) << 16 | op);
    out.insert(out.end(), operands);
}

void emit(Words &out, const Instruction &in) {
    out.insert(out.end(), in.words.begin(), in.words.end());
}

Words headerOf(const Unit &unit) { return {unit.words.begin(), unit.words.begin() + headerWords}; }

size_t scalarSize(const std::vector<Instruction> &all, uint32_t type) {
    for (const Instruction &in : all)
        if ((in.op() == OpTypeInt || in.op() == OpTypeFloat) && in[0] == type)
            return in[1] / 8;
    throw Malformed("a specialisation constant is not a scalar");
}

// From SPIR-V 1.4 an entry point lists, after its name, the variables that it uses.
void emitEntryPoint(Words &out, const Instruction &in,
                    const std::map<uint32_t, const void *> &gone) {
    const size_t start = out.size(), firstVariable = 3 + in.string(2).size() / 4 + 1;
    for (size_t i = 0; i < in.words.size(); ++i)
        if (i < firstVariable || !gone.contains(in.words[i]))
            out.push_back(in.words[i]);
    out[start] = (out.size() - start) << 16 | OpEntryPoint;
}

} // namespace

bool specialize(Unit &unit, uint32_t number, const void *value) {
    const auto all = instructions(unit.words);
    std::set<uint32_t> ids; // One number may stand for several constants.
    for (const Instruction &in : all) {
        if (in.op() == OpDecorate && in[1] == SpecId && in[2] == number)
            ids.insert(in[0]);
        if (in.op() < OpSpecConstantTrue || in.op() > OpSpecConstant || !ids.contains(in[1]))
            continue;
        uint32_t *words = &unit.words[in.words.data() - unit.words.data()];
        if (in.op() == OpSpecConstant) {
            const size_t room = (in.operandCount() - 2) * sizeof(uint32_t);
            std::memset(words + 3, 0, room);
            std::memcpy(words + 3, value, std::min(room, scalarSize(all, in[0])));
        } else {
            const bool truth = *static_cast<const uint8_t *>(value);
            words[0] = in.words.size() << 16 | (truth ? OpSpecConstantTrue : OpSpecConstantFalse);
        }
    }
    return !ids.empty();
}

Unit asLibrary(const Unit &unit, const std::set<std::string> &wanted) {
    Words out = headerOf(unit);
    for (const Instruction &in : instructions(unit.words)) {
        const bool describesKernel =
            in.op() == OpEntryPoint || in.op() == OpExecutionMode || in.op() == OpExecutionModeId;
        const bool unwantedExport = in.op() == OpDecorate && in[1] == LinkageAttributes &&
                                    in.words.back() != Import && !wanted.contains(in.string(2));
        // A private function that kept its name could be mistaken for another unit's.
        if (!describesKernel && !unwantedExport && in.op() != OpName)
            emit(out, in);
    }
    return Unit(std::move(out));
}

Unit withIndirectCalls(const Unit &unit, const std::set<uint32_t> &functions) {
    constexpr char extension[28] = "SPV_INTEL_function_pointers";
    Words out = headerOf(unit);
    emit(out, OpCapability, {IndirectReferences});
    for (bool declared = false; const Instruction &in : instructions(unit.words)) {
        if (in.op() != OpCapability && !std::exchange(declared, true)) {
            uint32_t name[sizeof extension / sizeof(uint32_t)];
            std::memcpy(name, extension, sizeof extension);
            out.push_back((std::size(name) + 1) << 16 | OpExtension);
            out.insert(out.end(), std::begin(name), std::end(name));
        }
        if (in.op() == OpDecorate && in[1] == LinkageAttributes && functions.contains(in[0]))
            emit(out, OpDecorate, {in[0], ReferencedIndirectly});
        emit(out, in);
    }
    return Unit(std::move(out));
}

Unit withAddresses(const Unit &unit, const std::map<uint32_t, const void *> &addresses) {
    if (addresses.empty())
        return unit;
    Words out = headerOf(unit);
    uint32_t nextId = out[idBoundWord], integer = 0;
    emit(out, OpCapability, {Int64});
    for (const Instruction &in : instructions(unit.words)) {
        if (in.op() == OpVariable && addresses.contains(in[1])) {
            if (!integer)
                emit(out, OpTypeInt, {integer = nextId++, 64, 0});
            const auto address = reinterpret_cast<uint64_t>(addresses.at(in[1]));
            emit(out, OpConstant, {integer, nextId, uint32_t(address), uint32_t(address >> 32)});
            emit(out, OpSpecConstantOp, {in[0], in[1], OpConvertUToPtr, nextId++});
        } else if (in.op() == OpEntryPoint) {
            emitEntryPoint(out, in, addresses);
        } else if ((in.op() != OpDecorate && in.op() != OpName) || !addresses.contains(in[0])) {
            emit(out, in);
        }
        if (in.op() == OpTypeInt && in[1] == 64)
            integer = in[0];
    }
    out[idBoundWord] = nextId;
    return Unit(std::move(out));
}

} // namespace device::spirv
