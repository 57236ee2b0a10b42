#include "memory_file.h"

#include "error.h"
#include "process.h"

#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace device {
namespace {

// No process can cut the file short under another's mapping. They also mark it as ours.
constexpr int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

auto &byExportedDescriptor() { return eternal<std::map<int, std::weak_ptr<MemoryFile>>>(); }

// 0 unless it is a memory file.
uint64_t inodeOf(int descriptor) {
    struct stat status;
    const int found = fcntl(descriptor, F_GET_SEALS);
    const bool ours = found >= 0 && (found & seals) == seals && fstat(descriptor, &status) == 0;
    return ours ? status.st_ino : 0;
}

void check(bool succeeded, ze_result_t otherwise = ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY) {
    if (succeeded)
        return;
    complain(std::string("cannot share memory: ") + std::strerror(errno) +
             (errno == EMFILE ? "; raise `ulimit -n`" : ""));
    fail(otherwise);
}

int duplicate(int descriptor) {
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    check(copy >= 0);
    return copy;
}

} // namespace

MemoryFile::MemoryFile(int descriptor)
    : size(lseek(descriptor, 0, SEEK_END)), own(descriptor), inode(inodeOf(descriptor)) {}

MemoryFile::~MemoryFile() {
    closeExported();
    close(own);
}

std::shared_ptr<MemoryFile> MemoryFile::create(size_t size, ze_result_t otherwise) {
    const int descriptor = memfd_create("callproof device", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    check(descriptor >= 0, otherwise);
    const bool sized =
        ftruncate(descriptor, size) == 0 && fcntl(descriptor, F_ADD_SEALS, seals) == 0;
    if (!sized)
        close(descriptor);
    check(sized, otherwise);
    return std::make_shared<MemoryFile>(descriptor);
}

std::shared_ptr<MemoryFile> MemoryFile::import(int descriptor) {
    require(inodeOf(descriptor) != 0);
    return std::make_shared<MemoryFile>(duplicate(descriptor));
}

std::shared_ptr<MemoryFile> MemoryFile::open(const IpcHandle &handle) {
    // Some clients send nothing but the descriptor.
    if (!handle.inode || inodeOf(handle.descriptor) == handle.inode)
        return import(handle.descriptor);
    const std::string path = "/proc/" + std::to_string(handle.process) + "/fd/" +
                             std::to_string(handle.exportedDescriptor);
    // The number of a stale handle may have gone to any other file, which must not be opened.
    struct stat status;
    require(stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_ino == handle.inode);
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    require(descriptor >= 0);
    auto file = std::make_shared<MemoryFile>(descriptor);
    require(file->inode == handle.inode);
    return file;
}

std::shared_ptr<MemoryFile> MemoryFile::exportedAs(int descriptor) {
    const auto found = byExportedDescriptor().find(descriptor);
    return found == byExportedDescriptor().end() ? nullptr : found->second.lock();
}

void MemoryFile::map(const Range &pages, size_t offset) const {
    require(offset <= size && pages.size() <= size - offset);
    check(mmap(pages.address(), pages.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, own,
               offset) != MAP_FAILED);
}

void MemoryFile::takeOver(const Range &pages) const {
    static constexpr std::byte zeros[4096] = {}; // Pages that were never used stay free.
    for (size_t offset = 0; offset < pages.size(); offset += sizeof zeros)
        if (const std::byte *page = pages.address() + offset;
            std::memcmp(page, zeros, sizeof zeros))
            check(pwrite(own, page, sizeof zeros, offset) == sizeof zeros);
    map(pages, 0);
}

int MemoryFile::exportDescriptor(const std::shared_ptr<MemoryFile> &file) {
    if (!file->isBehind(file->exported)) {
        file->closeExported();
        file->exported = duplicate(file->own);
        byExportedDescriptor()[file->exported] = file;
    }
    ++file->exports;
    return file->exported;
}

IpcHandle MemoryFile::exportHandle(const std::shared_ptr<MemoryFile> &file) {
    exportDescriptor(file);
    return file->handle();
}

IpcHandle MemoryFile::handle() const {
    return {.descriptor = exported,
            .process = getpid(),
            .exportedDescriptor = exported,
            .inode = inode,
            .size = size};
}

// As in Intel's driver, a handle that is not known is no error.
void MemoryFile::put(const IpcHandle &handle) {
    const auto file = exportedAs(handle.descriptor);
    if (file && file->inode == handle.inode && --file->exports == 0)
        file->closeExported();
}

bool MemoryFile::isBehind(int descriptor) const { return inodeOf(descriptor) == inode; }

// The program may have closed it, and its number may be another file's by now.
void MemoryFile::closeExported() {
    if (const auto known = exportedAs(exported); !known || known.get() == this) {
        byExportedDescriptor().erase(exported);
        if (isBehind(exported))
            close(exported);
    }
    exported = -1;
    exports = 0;
}

} // namespace device
