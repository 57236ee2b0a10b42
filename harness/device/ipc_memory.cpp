#include "ipc_memory.h"

#include "device.h"
#include "entry.h"
#include "opencl.h"
#include "scheduler.h"
#include "virtual_memory.h"

#include <bit>

namespace device {
namespace {

IpcHandle exportHandle(const void *address) {
    const Pin allocation = pin(address);
    if (!allocation) { // The API lets physical memory pass for an address.
        const auto &physical = PhysicalMemory::from(PhysicalMemory::Handle(address));
        IpcHandle handle = MemoryFile::exportHandle(physical.file);
        handle.flags = physical.type;
        return handle;
    }
    require(allocation->type != ZE_MEMORY_TYPE_SHARED);
    IpcHandle handle = MemoryFile::exportHandle(fileBehind(allocation));
    handle.offset = allocation->fileOffset;
    handle.size = allocation->range.size();
    handle.flags = allocation->type;
    return handle;
}

void getHandle(Context &, const void *address, ze_ipc_mem_handle_t &handle) {
    require(address, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    handle = std::bit_cast<ze_ipc_mem_handle_t>(exportHandle(address));
}

void getHandleWithProperties(Context &context, const void *address, void *next,
                             ze_ipc_mem_handle_t &handle) {
    constexpr auto stype = ZE_STRUCTURE_TYPE_IPC_MEM_HANDLE_TYPE_EXT_DESC;
    requireOnlyChained(next, {stype}, ZE_RESULT_ERROR_INVALID_ARGUMENT);
    const auto *desc = chained<const ze_ipc_mem_handle_type_ext_desc_t>(next, stype);
    requireSupport(!desc || !(desc->typeFlags & ZE_IPC_MEM_HANDLE_TYPE_FLAG_FABRIC_ACCESSIBLE));
    getHandle(context, address, handle);
}

void putHandle(Context &, ze_ipc_mem_handle_t handle) {
    MemoryFile::put(std::bit_cast<IpcHandle>(handle));
}

void openHandle(Context &, Device &device, ze_ipc_mem_handle_t given, ze_ipc_memory_flags_t,
                void *&address) {
    const auto handle = std::bit_cast<IpcHandle>(given);
    const auto file = MemoryFile::open(handle);
    const bool onHost = handle.flags == ZE_MEMORY_TYPE_HOST;
    address = importFile(file, handle.offset, handle.size ? handle.size : file->size,
                         onHost ? ZE_MEMORY_TYPE_HOST : ZE_MEMORY_TYPE_DEVICE,
                         onHost ? nullptr : device.handle());
}

void handleOfDescriptor(Context &, uint64_t descriptor, ze_ipc_mem_handle_t &handle) {
    const auto file = MemoryFile::exportedAs(descriptor);
    require(file != nullptr);
    handle = std::bit_cast<ze_ipc_mem_handle_t>(file->handle());
}

void descriptorOfHandle(Context &, ze_ipc_mem_handle_t handle, uint64_t &descriptor) {
    const int found = std::bit_cast<IpcHandle>(handle).descriptor;
    require(MemoryFile::exportedAs(found) != nullptr);
    descriptor = found;
}

} // namespace

std::shared_ptr<MemoryFile> fileBehind(const Pin &allocation) {
    requireSupport(opencl::sharesHostMemory());
    if (!allocation->file)
        scheduler::awaitPause(); // What a command wrote during the move would be lost.
    if (!allocation->file) {
        require(pin(allocation->range.address()) == allocation);
        const Range pages = allocation->range.outerPages(devicePageSize);
        const auto file = MemoryFile::create(pages.size(), ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
        strict::suspend();
        file->takeOver(pages);
        allocation->file = file;
    }
    return allocation->file;
}

void exportFile(const std::shared_ptr<MemoryFile> &file, const void *next) {
    auto *request =
        chained<ze_external_memory_export_fd_t>(next, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD);
    require(request->flags & externalMemoryTypes, ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
    request->fd = MemoryFile::exportDescriptor(file);
}

std::shared_ptr<MemoryFile> fileToImport(const void *next) {
    const auto *request = chained<const ze_external_memory_import_fd_t>(
        next, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD);
    if (!request)
        return nullptr;
    require(request->flags & externalMemoryTypes, ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
    return MemoryFile::import(request->fd);
}

void *importFile(const std::shared_ptr<MemoryFile> &file, size_t offset, size_t size,
                 ze_memory_type_t type, ze_device_handle_t device) {
    requireSupport(opencl::sharesHostMemory());
    require(size <= file->size);
    const auto pages = takeMemory(size);
    require(pages != nullptr, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    const Range range = Range::of(pages.get(), size);
    file->map(range, offset);
    return addAllocation({range, type, device, Allocation::Origin::imported, pages, file, offset});
}

Entries ipcMemoryEntries() {
    return {
        ENTRY(zeMemGetIpcHandle, getHandle),
        ENTRY(zeMemGetIpcHandleWithProperties, getHandleWithProperties),
        ENTRY(zeMemPutIpcHandle, putHandle),
        ENTRY(zeMemOpenIpcHandle, openHandle),
        ENTRY(zeMemGetIpcHandleFromFileDescriptorExp, handleOfDescriptor),
        ENTRY(zeMemGetFileDescriptorFromIpcHandleExp, descriptorOfHandle),
    };
}

} // namespace device
