#include "library.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "image.h"
#include "memory.h"

// The GNU hash table does not store the count: it ends where the last bucket's chain does.
static size_t count_gnu_hashed(const uint32_t *table) {
    uint32_t bucket_count = table[0], first_hashed = table[1], last = 0;
    const uint32_t *buckets = table + 4 + 2 * table[2], *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (last < first_hashed)
        return first_hashed;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return last + 1;
}

struct library library_read(const struct link_map *map) {
    struct library library = {.map = map, .soname = basename(map->l_name)};
    const ElfW(Dyn) *soname = NULL;
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        // glibc has relocated these, unless the dynamic section is read-only.
        ElfW(Addr) address = entry->d_un.d_ptr;
        void *pointer = (void *)(address < map->l_addr ? address + map->l_addr : address);
        if (entry->d_tag == DT_SYMTAB)
            library.symbols = pointer;
        else if (entry->d_tag == DT_STRTAB)
            library.strings = pointer;
        else if (entry->d_tag == DT_SONAME)
            soname = entry;
        else if (entry->d_tag == DT_HASH)
            library.symbol_count = ((const uint32_t *)pointer)[1];
        else if (entry->d_tag == DT_GNU_HASH)
            library.symbol_count = count_gnu_hashed(pointer);
    }
    if (soname)
        library.soname = library.strings + soname->d_un.d_val;
    return library;
}

void *library_export(const struct library *library, const char *name) {
    for (size_t i = 0; i < library->symbol_count; i++) {
        const ElfW(Sym) *symbol = &library->symbols[i];
        if (symbol->st_shndx != SHN_UNDEF && strcmp(library->strings + symbol->st_name, name) == 0)
            return (void *)(library->map->l_addr + symbol->st_value);
    }
    return NULL;
}

struct segments {
    const ElfW(Phdr) * first, *end;
};

// A shared library's own headers are at its load address.
static struct segments segments_of(const struct link_map *map) {
    if (is_program(map)) {
        const ElfW(Phdr) *first = (const void *)getauxval(AT_PHDR);
        return (struct segments){first, first + getauxval(AT_PHNUM)};
    }
    const ElfW(Ehdr) *header = (const void *)map->l_addr;
    const ElfW(Phdr) *first = (const void *)(map->l_addr + header->e_phoff);
    return (struct segments){first, first + header->e_phnum};
}

struct layout library_layout(const struct link_map *map) {
    struct layout layout = {0};
    if (!is_program(map) &&
        !(mapped_now(map->l_addr, PAGE) && memcmp((void *)map->l_addr, ELFMAG, SELFMAG) == 0))
        return layout;
    struct segments all = segments_of(map);
    if (!mapped_now((uintptr_t)all.first, (all.end - all.first) * sizeof *all.first))
        return layout;
    layout.header_size = sizeof(ElfW(Ehdr));
    bool genuine = !map->l_ld; // a tool such as patchelf may have moved the headers
    for (const ElfW(Phdr) *segment = all.first; segment < all.end; segment++) {
        uintptr_t start = map->l_addr + segment->p_vaddr;
        size_t file_end = segment->p_offset + segment->p_filesz;
        if (segment->p_type == PT_LOAD) {
            layout.start = layout.end ? layout.start : start & -PAGE;
            layout.end = start + segment->p_memsz;
        } else if (segment->p_type == PT_DYNAMIC) {
            genuine |= start == (uintptr_t)map->l_ld;
        } else if (segment->p_type == PT_GNU_EH_FRAME) {
            layout.unwind_index = (const uint8_t *)start;
            layout.unwind_index_size = segment->p_memsz;
        } else if (segment->p_type == PT_NOTE && file_end <= PAGE &&
                   file_end > layout.header_size) {
            layout.header_size = file_end;
        }
    }
    return genuine ? layout : (struct layout){0};
}

// The protection of the segment that holds the address, or -1.
static int protection_at(const struct link_map *map, const void *address) {
    struct segments all = segments_of(map);
    ElfW(Addr) offset = (ElfW(Addr))address - map->l_addr;
    for (const ElfW(Phdr) *segment = all.first; segment < all.end; segment++)
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return -1;
}

bool library_mentions(const struct link_map *map, const char *text) {
    struct segments all = segments_of(map);
    for (const ElfW(Phdr) *segment = all.first; segment < all.end; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((void *)(map->l_addr + segment->p_vaddr), segment->p_filesz, text, strlen(text)))
            return true;
    return false;
}

bool library_redirect(const struct library *library,
                      void *(*replace)(const struct library *, const char *name, void *real)) {
    int protection = protection_at(library->map, library->symbols);
    char *pages = (char *)((uintptr_t)library->symbols & -PAGE);
    size_t size = (char *)(library->symbols + library->symbol_count) - pages;
    if (protection < 0 || mprotect(pages, size, PROT_READ | PROT_WRITE) != 0)
        return false;
    for (size_t i = 0; i < library->symbol_count; i++) {
        ElfW(Sym) *symbol = &library->symbols[i];
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        void *real = (void *)(library->map->l_addr + symbol->st_value);
        void *replacement = replace(library, library->strings + symbol->st_name, real);
        symbol->st_value = (ElfW(Addr))replacement - library->map->l_addr;
    }
    mprotect(pages, size, protection);
    return true;
}

// From glibc 2.35. It is declared here, so that a build for an older glibc uses it where it can.
struct found_object {
    uint64_t flags;
    void *start, *end;
    const struct link_map *map;
    uint64_t rest[8];
};
extern int find_object(const void *, struct found_object *) __asm__("_dl_find_object")
    __attribute__((weak, visibility("default")));

const struct link_map *library_found_at(const void *address) {
    struct found_object found;
    return find_object && find_object(address, &found) == 0 ? found.map : NULL;
}

const struct link_map *library_holding(const void *address) {
    // dladdr takes a lock that a thread running constructors could be holding.
    const struct link_map *found = library_found_at(address);
    if (found)
        return found;
    Dl_info info;
    void *map;
    return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) ? map : NULL;
}

bool is_code(const void *address) {
    const struct link_map *map = library_holding(address);
    int protection = map ? protection_at(map, address) : -1;
    return protection >= 0 && protection & PROT_EXEC;
}

const char *library_file(const struct link_map *map) {
    if (!is_program(map))
        return map->l_name;
    // Without an interpreter, the kernel started ld.so itself, which was told the program.
    return getauxval(AT_BASE) ? "/proc/self/exe" : (const char *)getauxval(AT_EXECFN);
}
