// Damages a module in many ways, and gives each result to the tracer's reader of SPIR-V, at the
// very end of the readable memory. Prints the percentage that still had a kernel.
#include "../../../harness/tracer/spirv.c"

#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 1 << 20, ROUNDS = 10000 };

static int kernels;

static void kernel(struct spirv_visitor *visitor, const char *name, size_t length,
                   const struct signature *signature) {
    kernels += !memchr(name, 0, length);
    for (uint64_t i = 0; i < signature->count; i++)
        if (!signature->types[i].size || signature->types[i].size > LARGEST_TYPE)
            abort();
}

static void constant(struct spirv_visitor *visitor, uint32_t id, uint32_t size) {}

int main(int count, char **words) {
    static char whole[ROOM];
    size_t whole_size = fread(whole, 1, ROOM, fopen(words[1], "rb"));
    char *room = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(room, ROOM, PROT_READ | PROT_WRITE);
    int survivors = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = rand() % 4 ? whole_size : 1 + rand() % whole_size;
        char *module = memcpy(room + ROOM - size, whole, size);
        for (int changes = rand() % 8; changes > 0; changes--) {
            // Containers keep their tables at either end.
            size_t at = rand() % (rand() % 2 || size < 512 ? size : 512);
            module[rand() % 2 ? at : size - 1 - at] = (char[]){0, 1, 0xff, rand()}[rand() % 4];
        }
        kernels = 0;
        spirv_visit(module, size, &(struct spirv_visitor){kernel, constant});
        survivors += kernels > 0;
    }
    printf("%d\n", 100 * survivors / ROUNDS);
}
