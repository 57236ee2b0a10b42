// Makes calls from stacks that are hard to walk. Each call passes its own line as the address to
// free, and is refused.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ze_api.h>

#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define CALL() zeMemFree(context, (void *)__LINE__)

#ifdef PLUGIN
FRAME void PLUGIN(ze_context_handle_t context) { CALL(); }
#else

static ze_context_handle_t context;

FRAME void leaf(void) { CALL(); }

FRAME void realigned(int size) {
    _Alignas(64) volatile char aligned[64], *dynamic = alloca(size);
    *dynamic = *aligned = 0;
    leaf();
}

FRAME void recurse(int depth) { depth ? recurse(depth - 1) : leaf(); }

FRAME __attribute__((noreturn)) void killed(void) {
    CALL();
    raise(SIGKILL);
    abort();
}

FRAME void *in_thread(void *unused) {
    for (int i = 0; i < 1000; i++)
        recurse(i % 10);
    return unused;
}

// Each calls its argument. The first has no unwind information, and that of the second is wrong.
void bare(void (*)(void)), lying(void (*)(void), void *frame);
__asm__(".text; bare: push %rax; call *%rdi; pop %rax; ret\n"
        "lying: .cfi_startproc; push %rbp; mov %rsi, %rbp; .cfi_def_cfa %rbp, 16\n"
        "call *%rdi; pop %rbp; ret; .cfi_endproc");

FRAME void generated(void) {
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, bare, 5);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))code)(leaf);
}

FRAME void plugin(const char *path, const char *name) {
    void *library = dlopen(path, RTLD_NOW);
    void (*function)(ze_context_handle_t) = dlsym(library, name);
    printf("%p\n", function);
    function(context);
    dlclose(library);
}

// Each number has a backtrace of its own.
FRAME void spell(unsigned number, int bits) {
    if (!bits)
        leaf();
    else if (number & 1)
        spell(number / 2, bits - 1);
    else
        ((void (*volatile)(unsigned, int)){spell})(number / 2, bits - 1);
}

int main(int argc, char **argv) {
    ze_driver_handle_t driver;
    if (zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver) ||
        zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context))
        return 1;
    if (!strcmp(argv[1], "plain")) {
        leaf();
        realigned(argc);
        atexit(leaf);
    } else if (!strcmp(argv[1], "unreadable")) {
        bare(leaf);
        lying(leaf, (void *)0x7ffffffff000);
        lying(leaf, (void *)8);
        generated();
        recurse(1000);
    } else if (!strcmp(argv[1], "threads")) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, in_thread, NULL);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    } else if (!strcmp(argv[1], "many")) {
        for (int number = 0; number < atoi(argv[2]); number++)
            spell(number, 24);
    } else if (!strcmp(argv[1], "fork")) {
        for (volatile int round = 0; round < 2; round++) {
            leaf();
            if (!round && fork())
                wait(NULL);
        }
        killed();
    } else {
        for (int i = 2; i < argc; i += 2)
            plugin(argv[i], argv[i + 1]);
    }
}
#endif
