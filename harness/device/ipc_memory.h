// Memory that is shared with other processes, by IPC handle or by file descriptor.
#pragma once

#include "memory.h"

namespace device {

// Clients treat a DMA-BUF like any other descriptor, as long as it stays among Level Zero's.
constexpr uint32_t externalMemoryTypes =
    ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD | ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF;

// Moves the allocation into a file, the first time. That may release the driver's lock.
std::shared_ptr<MemoryFile> fileBehind(const Pin &allocation);

// Fills in the `ze_external_memory_export_fd_t` in a chain.
void exportFile(const std::shared_ptr<MemoryFile> &file, const void *next);

// The file that a chain's `ze_external_memory_import_fd_t` names. Null if it has none.
std::shared_ptr<MemoryFile> fileToImport(const void *next);

// Makes an allocation of a part of the file.
void *importFile(const std::shared_ptr<MemoryFile> &file, size_t offset, size_t size,
                 ze_memory_type_t type, ze_device_handle_t device);

} // namespace device
