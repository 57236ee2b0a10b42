#include "library.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "image.h"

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

// The protection of the segment that holds the symbols, or -1. A shared library's own headers are
// at its load address.
static int protection_of_symbols(const struct library *library) {
    const ElfW(Ehdr) *header = (const void *)library->map->l_addr;
    const ElfW(Phdr) *segment = (const void *)((const char *)header + header->e_phoff);
    ElfW(Addr) symbols = (ElfW(Addr))library->symbols - library->map->l_addr;
    for (int i = 0; i < header->e_phnum; i++, segment++)
        if (segment->p_type == PT_LOAD && symbols - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return -1;
}

bool library_redirect(const struct library *library,
                      void *(*replace)(const struct library *, const char *name, void *real)) {
    int protection = protection_of_symbols(library);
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

struct holder library_holding(const void *address) {
    // Unlike dladdr, this takes no lock that a thread running constructors could be holding.
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) == 0)
        return (struct holder){found.dlfo_map_start, found.dlfo_link_map->l_name};
#endif
    Dl_info info;
    return dladdr(address, &info) ? (struct holder){info.dli_fbase, info.dli_fname}
                                  : (struct holder){NULL, ""};
}
