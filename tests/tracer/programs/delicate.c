// Makes Level Zero calls where there is little room for a tracer. Exits 0 if all went as it
// would without one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <ze_api.h>

enum { CALLS = 1000, GUARD = 64 << 10 };

static ze_driver_handle_t driver;

// Enough to fill several chunks of the spool.
static void call(void) {
    ze_api_version_t version;
    for (int i = 0; i < CALLS; i++)
        zeDriverGetApiVersion(driver, &version);
    zeInit(0); // unlike a query, it gets a backtrace
}

static stack_t guarded_stack(size_t size) {
    char *start = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + GUARD, size, PROT_READ | PROT_WRITE);
    return (stack_t){.ss_sp = start + GUARD, .ss_size = size};
}

static void handle(int number) {
    (void)number;
    call();
}

static int on_signal_stack(void) {
    stack_t stack = guarded_stack(8192);
    if (sigaltstack(&stack, NULL) != 0) { // with AMX, the kernel's own frame is larger
        stack = guarded_stack(16384);
        sigaltstack(&stack, NULL);
    }
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    return raise(SIGUSR1);
}

static int in_coroutine(void) {
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = guarded_stack(2048);
    coroutine.uc_link = &caller;
    makecontext(&coroutine, call, 0);
    return swapcontext(&caller, &coroutine);
}

static void *just_call(void *unused) {
    call();
    return unused;
}

// Neither these calls nor dlopen are cancellation points.
static void *call_while_cancelled(void *unused) {
    pthread_cancel(pthread_self());
    dlopen("libze_tracing_layer.so.1", RTLD_LAZY);
    return just_call(unused);
}

static int on_thread(void *(*work)(void *), size_t stack_size) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    return pthread_create(&thread, &attributes, work, NULL) || pthread_join(thread, &result) ||
           result == PTHREAD_CANCELED;
}

static int with_the_usual_heap(void) {
    call();
    char *before = sbrk(0);
    for (int i = 0; i < 1000; i++)
        *(volatile char *)malloc(10000) = 0;
    return (char *)sbrk(0) == before;
}

static int overrun(void) {
    call();
    volatile char *bytes = malloc(8);
    bytes[8] = 0;
    return 0;
}

int main(int argc, char **argv) {
    if (argc < 2 || zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver))
        return 2;
    if (strcmp(argv[1], "signal-stack") == 0)
        return on_signal_stack();
    if (strcmp(argv[1], "coroutine") == 0)
        return in_coroutine();
    if (strcmp(argv[1], "cancelled") == 0)
        return on_thread(call_while_cancelled, 1 << 20);
    if (strcmp(argv[1], "smallest-thread") == 0)
        return on_thread(just_call, PTHREAD_STACK_MIN);
    if (strcmp(argv[1], "heap") == 0)
        return with_the_usual_heap();
    return overrun();
}
