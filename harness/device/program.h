// Code that OpenCL has compiled. Nothing here needs the driver's lock.
#pragma once

#include "opencl.h"
#include "source.h"
#include "spirv.h"

#include <array>
#include <memory>
#include <mutex>

namespace device {

struct BuildError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Program {
public:
    static std::shared_ptr<Program> link(const std::vector<spirv::Unit> &units);
    static std::shared_ptr<Program> fromSource(const Source &source);

    // Builds it now, for the `fromSource` that is likely to follow.
    static void prepare(const Source &source);

    explicit Program(cl_program id) : id(id) {}
    Program(const Program &) = delete;
    ~Program();

    // OpenCL describes the kernels of source code only; SPIR-V describes its own.
    std::map<std::string, Signature> sourceKernels() const;

    // Null if there is no such variable, or if OpenCL cannot tell.
    void *global(const std::string &name) const;

    const cl_program id;
    std::vector<std::shared_ptr<Program>> borrowings; // Those whose variables it uses.

private:
    static std::shared_ptr<Program> compile(const std::vector<spirv::Unit> &units);
    void check(cl_status status) const;
};

struct Argument {
    std::string bytes; // Of a value or a pointer.
    size_t localSize = 1;
};

class KernelCode {
public:
    KernelCode(std::shared_ptr<Program> program, std::string name, Signature signature);
    ~KernelCode();

    // Blocks until the kernel has ended. On failure it complains and returns false.
    bool run(const std::vector<Argument> &arguments, const std::array<size_t, 3> &offset,
             const std::array<size_t, 3> &global, const std::array<size_t, 3> &local);

    const std::string name;
    const Signature signature;
    uint32_t maxGroupSize, maxSubgroupSize, localMemorySize;

private:
    bool checkShape(const std::array<size_t, 3> &offset, const std::array<size_t, 3> &local) const;
    cl_status setArgument(uint32_t index, const Argument &argument);

    const std::shared_ptr<Program> program;
    cl_kernel id;
    std::mutex argumentsLock; // From setting them until the kernel is enqueued.
};

} // namespace device
