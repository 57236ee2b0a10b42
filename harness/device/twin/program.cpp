// The twin's contexts and programs. A program's binary is a native module of the software device.
#include "twin.h"

#include "../program.h"

#include <algorithm>

namespace device::twin {
namespace {

struct Context : Object<Context, cl_context> {
    std::vector<cl_device_id> devices;
};

struct SourceProgram : Object<SourceProgram, cl_program> {
    SourceProgram(cl_context context, std::string text) : context(context), text(std::move(text)) {
        Context::retain(context);
    }
    ~SourceProgram() { Context::release(context); }

    const cl_context context;
    const std::string text; // Source or binary.
    cl_build_status status = CL_BUILD_NONE;
    std::string options, log, binary;
};

cl_context createContext(const uint64_t *, uint32_t count, const cl_device_id *devices,
                         clCreateContext_pfn_notify_t, void *, cl_status *status) {
    if (!count || !devices)
        return refused(CL_INVALID_VALUE, status);
    if (!std::all_of(devices, devices + count, isTwin))
        return refused(CL_INVALID_DEVICE, status);
    auto *context = new Context;
    context->devices.assign(devices, devices + count);
    return created(context->handle(), status);
}

cl_context createContextFromType(const uint64_t *properties, cl_device_type type,
                                 clCreateContextFromType_pfn_notify_t, void *, cl_status *status) {
    if (!(type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)))
        return refused(CL_DEVICE_NOT_FOUND, status);
    const auto &devices = rootDevices();
    return createContext(properties, devices.size(), devices.data(), nullptr, nullptr, status);
}

cl_status getContextInfo(cl_context handle, cl_context_info name, size_t room, void *out,
                         size_t *size) {
    const Reply reply{room, out, size};
    const Context &context = Context::from(handle);
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
        return reply.value<uint32_t>(context.references);
    case CL_CONTEXT_NUM_DEVICES:
        return reply.value<uint32_t>(context.devices.size());
    case CL_CONTEXT_DEVICES:
        return reply.list(context.devices);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_program createWithSource(cl_context context, uint32_t count, const char **strings,
                            const size_t *lengths, cl_status *status) {
    if (!count || !strings || std::count(strings, strings + count, nullptr))
        return refused(CL_INVALID_VALUE, status);
    std::string text;
    for (uint32_t i = 0; i < count; ++i)
        text.append(strings[i], strnlen(strings[i], lengths && lengths[i] ? lengths[i] : SIZE_MAX));
    return created((new SourceProgram(context, text))->handle(), status);
}

// All devices take the same binary, so the first stands for the rest.
cl_program createWithBinary(cl_context context, uint32_t count, const cl_device_id *,
                            const size_t *lengths, const uint8_t **binaries, cl_status *statuses,
                            cl_status *status) {
    if (!count || !lengths || !binaries || !binaries[0])
        return refused(CL_INVALID_VALUE, status);
    const std::string binary(reinterpret_cast<const char *>(binaries[0]), lengths[0]);
    const bool valid = binary.find('\0') == binary.npos;
    if (statuses)
        std::fill_n(statuses, count, valid ? CL_SUCCESS : CL_INVALID_BINARY);
    return valid ? created((new SourceProgram(context, binary))->handle(), status)
                 : refused(CL_INVALID_BINARY, status);
}

cl_status build(cl_program handle, uint32_t, const cl_device_id *, const char *options,
                clBuildProgram_pfn_notify_t notify, void *data) {
    SourceProgram &program = SourceProgram::from(handle);
    program.options = options ? options : "";
    program.log = program.binary = "";
    // Clients probe for the compiler's features, so what Level Zero would refuse must fail here.
    try {
        const auto source = Source::fromBinary(program.text, options);
        Program::prepare(source);
        program.binary = source.binary();
        program.status = CL_BUILD_SUCCESS;
    } catch (const BuildError &error) {
        program.log = error.what();
        program.status = CL_BUILD_ERROR;
    }
    if (notify)
        notify(handle, data);
    return program.status == CL_BUILD_SUCCESS ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

// The caller gives a buffer for each device.
cl_status copyBinaries(const std::string &binary, size_t count, const Reply &reply) {
    std::vector<char *> buffers(count);
    if (reply.out && reply.room >= count * sizeof(char *))
        std::memcpy(buffers.data(), reply.out, count * sizeof(char *));
    for (char *buffer : buffers)
        if (buffer)
            binary.copy(buffer, binary.size());
    return reply.list(buffers);
}

cl_status getProgramInfo(cl_program handle, cl_program_info name, size_t room, void *out,
                         size_t *size) {
    const Reply reply{room, out, size};
    const SourceProgram &program = SourceProgram::from(handle);
    const auto &devices = Context::from(program.context).devices;
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return reply.value<uint32_t>(program.references);
    case CL_PROGRAM_CONTEXT:
        return reply.value<cl_context>(program.context);
    case CL_PROGRAM_NUM_DEVICES:
        return reply.value<uint32_t>(devices.size());
    case CL_PROGRAM_DEVICES:
        return reply.list(devices);
    case CL_PROGRAM_SOURCE:
        return reply.text(program.text);
    case CL_PROGRAM_BINARY_SIZES:
        return reply.list(std::vector(devices.size(), program.binary.size()));
    case CL_PROGRAM_BINARIES:
        return copyBinaries(program.binary, devices.size(), reply);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_status getBuildInfo(cl_program handle, cl_device_id, cl_program_build_info name, size_t room,
                       void *out, size_t *size) {
    const Reply reply{room, out, size};
    const SourceProgram &program = SourceProgram::from(handle);
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
        return reply.value<cl_build_status>(program.status);
    case CL_PROGRAM_BUILD_OPTIONS:
        return reply.text(program.options);
    case CL_PROGRAM_BUILD_LOG:
        return reply.text(program.log);
    default:
        return CL_INVALID_VALUE;
    }
}

} // namespace

void addProgramFunctions(cl_icd_dispatch &table) {
    table.clCreateContext = createContext;
    table.clCreateContextFromType = createContextFromType;
    table.clRetainContext = Context::retain;
    table.clReleaseContext = Context::release;
    table.clGetContextInfo = getContextInfo;
    table.clCreateProgramWithSource = createWithSource;
    table.clCreateProgramWithBinary = createWithBinary;
    table.clRetainProgram = SourceProgram::retain;
    table.clReleaseProgram = SourceProgram::release;
    table.clBuildProgram = build;
    table.clGetProgramInfo = getProgramInfo;
    table.clGetProgramBuildInfo = getBuildInfo;
}

} // namespace device::twin
