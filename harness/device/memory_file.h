// Memory behind a file descriptor, which can be mapped twice or by another process.
#pragma once

#include "oneapi.h"
#include "ranges.h"

#include <memory>

namespace device {

// What the 64 bytes of every kind of IPC handle hold.
struct IpcHandle {
    // First, as in Intel's driver: clients pass it through a socket and write their own copy here.
    int32_t descriptor;
    uint32_t unused = 0;
    int32_t process, exportedDescriptor; // For those that only pass the bytes.
    uint64_t inode;
    uint64_t offset = 0, size = 0;
    uint64_t flags = 0; // Of the memory or the events.
    uint64_t spare[2] = {};
};

class MemoryFile {
public:
    // These fail with `otherwise`, or with INVALID_ARGUMENT if there is no such file of ours.
    static std::shared_ptr<MemoryFile> create(size_t size, ze_result_t otherwise);
    static std::shared_ptr<MemoryFile> import(int descriptor);
    static std::shared_ptr<MemoryFile> open(const IpcHandle &handle);

    // The file for which `exportDescriptor` gave that number, or null.
    static std::shared_ptr<MemoryFile> exportedAs(int descriptor);

    explicit MemoryFile(int descriptor);
    MemoryFile(const MemoryFile &) = delete;
    ~MemoryFile();

    void map(const Range &pages, size_t offset) const;

    // Maps it over the pages, which keep their contents.
    void takeOver(const Range &pages) const;

    // The descriptor stays open until each of these is put back, or the file goes.
    static int exportDescriptor(const std::shared_ptr<MemoryFile> &file);
    static IpcHandle exportHandle(const std::shared_ptr<MemoryFile> &file);
    static void put(const IpcHandle &handle);

    // Of the descriptor that is exported already.
    IpcHandle handle() const;

    size_t size;

private:
    bool isBehind(int descriptor) const;
    void closeExported();

    const int own;
    uint64_t inode;
    int exported = -1;
    size_t exports = 0;
};

} // namespace device
