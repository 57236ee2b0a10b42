#include "signatures.h"

#include <string.h>
#include <sys/mman.h>

#include "aside.h"
#include "image.h"
#include "map.h"
#include "memory.h"

enum { STRUCTURE_TYPE_MODULE_PROGRAM = 0x20002, MAX_LINKS = 64, ARENA_SIZE = 64 << 10 };

// Level Zero's structs, as far as they are read.
struct ze_link {
    uint32_t stype;
    const struct ze_link *next;
};

struct ze_constants {
    uint32_t count;
    const uint32_t *ids;
    const void *values;
};

struct ze_module {
    struct ze_link link;
    uint32_t format;
    size_t size;
    const char *input, *flags;
    const struct ze_constants *constants;
};

struct ze_program {
    struct ze_link link;
    uint32_t count;
    const size_t *sizes;
    const char *const *inputs, *const *flags;
    const struct ze_constants *const *constants;
};

struct ze_kernel {
    struct ze_link link;
    uint32_t flags;
    const char *name;
};

// The parameters of the two functions.
enum { MODULE_DESCRIPTOR = 2, MODULE_HANDLE };
enum { KERNEL_MODULE, KERNEL_DESCRIPTOR, KERNEL_HANDLE };

// Nothing is removed. A handle that is used again gets another value when it is created.
static struct map by_content, by_name, by_key, module_numbers;

#define CAN_READ(pointer, count) readable((uintptr_t)(pointer), (size_t)(count) * sizeof *(pointer))

const struct signature *signature_of(uint64_t key) { return (void *)map_get(&by_key, key); }

static void *allocate(size_t size) {
    static char *arena;
    static size_t room;
    image_lock();
    if (size > room) {
        room = 0; // first, for a child that is forked meanwhile
        arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        room = arena == MAP_FAILED ? 0 : ARENA_SIZE;
    }
    void *allocated = size <= room ? arena + (room -= size) : NULL;
    image_unlock();
    return allocated;
}

// The address of a lasting copy, which all equal signatures share; or 0.
static uint64_t interned(const struct signature *signature) {
    size_t size = (const char *)&signature->types[signature->count] - (const char *)signature;
    uint64_t key = digest(signature, size);
    void *copy = (void *)map_get(&by_content, key);
    if (!copy && (copy = allocate(size)))
        map_put(&by_content, key, (uintptr_t)memcpy(copy, signature, size));
    return (uintptr_t)copy;
}

struct input {
    struct spirv_visitor visitor;
    uint64_t module;
    const uint32_t *ids;
    struct signature constants;
};

static void found_kernel(struct spirv_visitor *visitor, const char *name, size_t length,
                         const struct signature *signature) {
    const struct input *input = (struct input *)visitor;
    map_put(&by_name, map_key(input->module, digest(name, length)), interned(signature));
}

static void found_constant(struct spirv_visitor *visitor, uint32_t id, uint32_t size) {
    struct input *input = (struct input *)visitor;
    for (uint64_t i = 0; i < input->constants.count; i++)
        if (input->ids[i] == id)
            input->constants.types[i].size = size;
}

static void read_input(uint64_t module, const char *bytes, size_t size,
                       const struct ze_constants *given) {
    struct ze_constants constants = CAN_READ(given, 1) ? *given : (struct ze_constants){0};
    bool known = constants.count <= MAX_VALUES && CAN_READ(constants.ids, constants.count);
    struct input input = {
        {found_kernel, found_constant}, module, constants.ids, {.count = known * constants.count}};
    if (CAN_READ(bytes, size))
        spirv_visit(bytes, size, &input.visitor);
    for (uint64_t i = 0; i < input.constants.count; i++)
        known &= input.constants.types[i].size != 0;
    map_put(&by_key, (uintptr_t)constants.values, known ? interned(&input.constants) : 0);
}

static const struct ze_program *program_of(const struct ze_module *module) {
    const struct ze_link *link = module->link.next;
    for (int links = 0; links < MAX_LINKS && CAN_READ(link, 1); links++, link = link->next)
        if (link->stype == STRUCTURE_TYPE_MODULE_PROGRAM)
            return (const struct ze_program *)link;
    return NULL;
}

struct creating {
    const uint64_t *arguments;
    uint64_t module;
};

static void read_module(void *subject) {
    const struct creating *call = subject;
    const struct ze_module *module = (const void *)call->arguments[MODULE_DESCRIPTOR];
    if (!CAN_READ(module, 1))
        return;
    // A static link has its inputs in the chain, and the descriptor's own is ignored.
    const struct ze_program *program = program_of(module);
    read_input(call->module, module->input, program ? 0 : module->size, module->constants);
    if (!CAN_READ(program, 1) || !CAN_READ(program->inputs, program->count) ||
        !CAN_READ(program->sizes, program->count))
        return;
    bool specialized = CAN_READ(program->constants, program->count);
    for (uint32_t i = 0; i < program->count; i++)
        read_input(call->module, program->inputs[i], program->sizes[i],
                   specialized ? program->constants[i] : NULL);
}

uint64_t signatures_read(const uint64_t *arguments) {
    static _Atomic uint64_t modules;
    struct creating call = {arguments, ++modules};
    aside(read_module, &call);
    return call.module;
}

static void bind_module(void *subject) {
    const struct creating *call = subject;
    const uint64_t *handle = (const void *)call->arguments[MODULE_HANDLE];
    if (CAN_READ(handle, 1))
        map_put(&module_numbers, *handle, call->module);
}

static void bind_kernel(void *subject) {
    const struct creating *call = subject;
    const struct ze_kernel *kernel = (const void *)call->arguments[KERNEL_DESCRIPTOR];
    const uint64_t *handle = (const void *)call->arguments[KERNEL_HANDLE];
    uint64_t module = map_get(&module_numbers, call->arguments[KERNEL_MODULE]);
    ptrdiff_t length =
        CAN_READ(kernel, 1) ? readable_length((uintptr_t)kernel->name, PTRDIFF_MAX) : -1;
    uint64_t name = length < 0 ? 0 : map_key(module, digest(kernel->name, length));
    if (CAN_READ(handle, 1))
        map_put(&by_key, *handle, map_get(&by_name, name));
}

void signatures_bind(enum creation creation, const uint64_t *arguments, uint64_t module) {
    aside(creation == CREATES_MODULE ? bind_module : bind_kernel,
          &(struct creating){arguments, module});
}
