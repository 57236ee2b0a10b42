// The parts of SPIR-V's binary form that the driver looks at.
#pragma once

#include "spirv.h"

#include <cstring>

namespace device::spirv {

constexpr uint32_t magic = 0x07230203;
constexpr size_t headerWords = 5, idBoundWord = 3;

enum Op : uint32_t {
    OpName = 5,
    OpExtension = 10,
    OpEntryPoint = 15,
    OpExecutionMode = 16,
    OpCapability = 17,
    OpTypeBool = 20,
    OpTypeInt = 21,
    OpTypeFloat = 22,
    OpTypeVector = 23,
    OpTypeImage = 25,
    OpTypeSampler = 26,
    OpTypeArray = 28,
    OpTypeStruct = 30,
    OpTypePointer = 32,
    OpTypeForwardPointer = 39,
    OpConstant = 43,
    OpSpecConstantTrue = 48,
    OpSpecConstantFalse = 49,
    OpSpecConstant = 50,
    OpSpecConstantOp = 52,
    OpFunction = 54,
    OpFunctionParameter = 55,
    OpVariable = 59,
    OpDecorate = 71,
    OpConvertUToPtr = 120,
    OpControlBarrier = 224,
    OpExecutionModeId = 331,
};

enum StorageClass : uint32_t {
    UniformConstant = 0,
    Workgroup = 4,
    CrossWorkgroup = 5,
    Function = 7,
};

enum Decoration : uint32_t {
    SpecId = 1,
    CPacked = 10,
    Constant = 22,
    LinkageAttributes = 41,
    ReferencedIndirectly = 5602,
    HostAccessPreview = 6147,
    HostAccess = 6188,
};

enum Capability : uint32_t { Int64 = 11, FunctionPointers = 5603, IndirectReferences = 5604 };

enum Linkage : uint32_t { Export = 0, Import = 1 };

enum ExecutionMode : uint32_t { LocalSize = 17, SubgroupSize = 35 };

struct Instruction {
    std::span<const uint32_t> words;

    uint32_t op() const { return words[0] & 0xffff; }
    size_t operandCount() const { return words.size() - 1; }

    uint32_t operator[](size_t operand) const {
        if (operand >= operandCount())
            throw Malformed("an instruction lacks an operand");
        return words[operand + 1];
    }

    std::string string(size_t operand) const {
        (*this)[operand];
        const auto *text = reinterpret_cast<const char *>(&words[operand + 1]);
        return {text, strnlen(text, (operandCount() - operand) * sizeof(uint32_t))};
    }
};

inline Instruction firstOf(std::span<const uint32_t> words) {
    const size_t length = words[0] >> 16;
    if (length == 0 || length > words.size())
        throw Malformed("an instruction has an impossible length");
    return {words.first(length)};
}

inline std::vector<Instruction> instructions(const Words &words) {
    std::vector<Instruction> all;
    for (size_t at = headerWords; at < words.size(); at += all.back().words.size())
        all.push_back(firstOf(std::span(words).subspan(at)));
    return all;
}

} // namespace device::spirv
