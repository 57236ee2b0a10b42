#include "program.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { LONGEST_LINE = 256, MOST_INTERPRETERS = 4 };

static struct stat own_linker;
static uid_t own_user;
static gid_t own_group;

void program_attach(const char *linker) {
    stat(linker, &own_linker);
    own_user = getuid();
    own_group = getgid();
}

static bool is_own_linker(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && file.st_dev == own_linker.st_dev &&
           file.st_ino == own_linker.st_ino;
}

// It is static, and Python's ctypes runs it to find a library.
static bool is_ldconfig(const char *path) {
    path += strncmp(path, "/usr/", 5) == 0 ? 4 : 0;
    return strcmp(path, "/sbin/ldconfig") == 0 || strcmp(path, "/sbin/ldconfig.real") == 0 ||
           strcmp(path, "/bin/ldconfig") == 0;
}

// Where they are installed, ldd asks each of them about every file.
static bool is_32_bit_linker(const char *path) {
    return strcmp(path, "/lib/ld-linux.so.2") == 0 ||
           strcmp(path, "/libx32/ld-linux-x32.so.2") == 0;
}

// The dynamic linker ignores LD_AUDIT in a program that gains privileges.
static bool keeps_identity(const char *path, const struct stat *file) {
    return getuid() == own_user && geteuid() == own_user && getgid() == own_group &&
           getegid() == own_group && !(file->st_mode & (S_ISUID | S_ISGID)) &&
           getxattr(path, "security.capability", NULL, 0) < 0;
}

// Not libc's pread, which is a cancellation point.
static long read_at(int fd, void *bytes, size_t size, off_t offset) {
    return syscall(SYS_pread64, fd, bytes, size, offset);
}

static bool names_own_linker(int fd) {
    Elf64_Ehdr header;
    if (read_at(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (int i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment = {0};
        char linker[LONGEST_LINE] = "";
        read_at(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment);
        if (segment.p_type == PT_INTERP)
            return read_at(fd, linker, sizeof linker - 1, segment.p_offset) > 0 &&
                   is_own_linker(linker);
    }
    return false;
}

static enum program inspect(const char *path, int interpreters) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || is_ldconfig(path) ||
        is_32_bit_linker(path))
        return PROGRAM_IRRELEVANT;
    if (!keeps_identity(path, &file) || interpreters > MOST_INTERPRETERS)
        return PROGRAM_DOUBTFUL;
    int fd = syscall(SYS_open, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return PROGRAM_DOUBTFUL;
    char line[LONGEST_LINE] = "";
    read_at(fd, line, sizeof line - 1, 0);
    bool traceable = names_own_linker(fd) || is_own_linker(path); // as ldd runs it
    syscall(SYS_close, fd);
    if (strncmp(line, "#!", 2) != 0)
        return traceable ? PROGRAM_TRACEABLE : PROGRAM_DOUBTFUL;
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return inspect(interpreter, interpreters + 1);
}

enum program program_at(const char *path) { return inspect(path, 0); }
