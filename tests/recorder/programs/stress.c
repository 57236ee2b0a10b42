// Level Zero programs that are hard on a tracer. Usage: stress CASE [NUMBER]
// Each marks its progress with zeCommandListAppendMemoryFill, whose size is a serial number.
#define _GNU_SOURCE
#include <callproof.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <ze_api.h>

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list;
static long number;
static char **arguments;

static void set_up(void) {
    if (zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver) ||
        zeDeviceGet(driver, &(uint32_t){1}, &device))
        exit(99);
    zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);
    zeCommandListCreateImmediate(
        context, device, &(ze_command_queue_desc_t){ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC}, &list);
}

// The driver refuses a null list at once, and the tracer still has all arguments to record.
static void mark(size_t serial) {
    zeCommandListAppendMemoryFill(NULL, NULL, "x", 1, serial, NULL, 0, NULL);
}

static void marks(void) {
    for (long i = 0; i < number; i++)
        mark(i);
}

static void *marking_thread(void *barrier) {
    if (barrier)
        pthread_barrier_wait(barrier);
    marks();
    return NULL;
}

static void threads_at_once(void) {
    pthread_t threads[64];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 64);
    for (int i = 0; i < 64; i++)
        pthread_create(&threads[i], NULL, marking_thread, &barrier);
    for (int i = 0; i < 64; i++)
        pthread_join(threads[i], NULL);
}

static void short_lived_threads(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 32 << 10);
    for (int i = 0; i < 10000; i++) {
        pthread_t thread;
        pthread_create(&thread, &small, marking_thread, NULL);
        pthread_join(thread, NULL);
    }
    int mappings = 0;
    for (FILE *maps = fopen("/proc/self/maps", "r"); !feof(maps);)
        mappings += fgetc(maps) == '\n';
    printf("%d\n", mappings);
}

// Runs `callback` inside a driver call, on this thread.
static void inside_a_call(void (*callback)(void *)) {
    ze_graph_handle_t graph;
    zeGraphCreateExt(context, NULL, &graph);
    zeGraphSetDestructionCallbackExt(graph, callback, NULL, NULL);
    zeGraphDestroyExt(graph);
}

static void die(void *unused) {
    const char *how = arguments[3];
    mark(number);
    if (!strcmp(how, "segv"))
        *(volatile int *)unused = 1;
    if (!strcmp(how, "abort"))
        abort();
    if (!strcmp(how, "_exit"))
        _exit(7);
    raise(SIGKILL);
}

static void dies(void) {
    marks();
    inside_a_call(die);
}

static void hangs(void) {
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    zeEventPoolCreate(context,
                      &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 1}, 0,
                      NULL, &pool);
    zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event);
    marks();
    printf("%d\n", getpid());
    fflush(stdout);
    zeEventHostSynchronize(event, UINT64_MAX);
}

static pid_t child;

static void fork_here(void *unused) {
    (void)unused;
    child = fork();
}

static void forks(void) {
    mark(1);
    inside_a_call(fork_here);
    mark(child ? 2 : 3);
    if (!child)
        execl(arguments[0], arguments[0], "marks", "1", NULL);
    waitpid(child, NULL, 0);
}

static void closes_descriptors(void) {
    mark(0);
    closefrom(3);
    marks();
}

static void wild_pointers(void) {
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 'x', 8192);
    zeCommandListAppendWaitOnEvents(NULL, 1, (void *)(pages + 4096));
    munmap(pages + 4096, 4096);
    void *wild[] = {(void *)1, pages + 4096, pages + 4092, (void *)-8, (void *)0xdeadbeefdead0000};
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++) {
        zeCommandListAppendWaitOnEvents(NULL, 1, wild[i]);
        zeKernelCreate(NULL, &(ze_kernel_desc_t){.pNext = wild[i], .pKernelName = wild[i]},
                       wild[i]);
    }
    zeCommandListAppendWaitOnEvents(NULL, UINT32_MAX, (void *)pages);
    ze_kernel_desc_t loop = {.stype = 0x7ffffff0, .pNext = &loop, .pKernelName = "loop"};
    zeKernelCreate(NULL, &loop, NULL);
}

static void wait_on(uint64_t *list, uint64_t event) {
    *list = event;
    zeCommandListAppendWaitOnEvents(NULL, 1, (void *)list);
}

// From here on, the kernel tells the tracer of every page that it cannot be read.
static void forbid_asking(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_rt_sigprocmask, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, -1, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EFAULT),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, rules});
}

static void *waits_all_over(void *unused) {
    static uint64_t in_program;
    uint64_t *on_heap = malloc(8);
    uint64_t *mapped = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    // The thread's heap outgrows its first 64 MB, and gives the rest back.
    mark(0); // what the driver allocates must not pin that
    uint64_t *pieces[700], *gone;
    for (int i = 0; i < 700; i++)
        gone = pieces[i] = malloc(100 << 10);
    wait_on(gone, 1);
    for (int i = 700; i--;)
        free(pieces[i]);
    zeCommandListAppendWaitOnEvents(NULL, 1, (void *)gone);

    void *library = dlopen("libutil.so.1", RTLD_NOW);
    void *dynamic = ((struct link_map *)library)->l_ld;
    zeCommandListAppendWaitOnEvents(NULL, 1, dynamic);
    dlclose(library);
    zeCommandListAppendWaitOnEvents(NULL, 1, dynamic);

    for (int round = 0; round < 2; round++) {
        wait_on(on_heap, 2);
        wait_on(&in_program, 3);
        wait_on(mapped, 4);
        forbid_asking();
    }
    return unused;
}

static void lasting_memory(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, waits_all_over, NULL);
    pthread_join(thread, NULL);
}

static void on_a_coroutine(void) {
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, marks, 0);
    swapcontext(&caller, &coroutine);
}

static void regions(void) {
    mark(0);
    callproof_region_begin("outer");
    mark(1);
    callproof_region_begin("inner");
    mark(2);
    callproof_region_end("inner");
    callproof_region_end("outer");
    callproof_region_begin("never closed");
    mark(3);
}

static void recycles(void) {
    for (int i = 0; i < 3; i++) {
        void *memory;
        zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC},
                       256, 0, &memory);
        zeCommandListAppendMemoryFill(list, (char *)memory + 64, "x", 1, 8, NULL, 0, NULL);
        zeMemFree(context, memory);
    }
}

// A daemon that overwrites its environment, as setproctitle does.
static void retitles(void) {
    pid_t daemon = fork();
    if (daemon) {
        printf("%d\n", daemon);
        return;
    }
    for (char **entry = environ; *entry; entry++)
        memset(*entry, 0, strlen(*entry));
    mark(0);
    pause();
}

static void resumes(void) {
    getchar();
    marks();
}

static void forks_idly(void) {
    if (!fork()) {
        callproof_region_begin("idle");
        callproof_region_end("idle");
        _exit(0);
    }
    wait(NULL);
}

static void at_exit(void) { mark(1); }
static void after_main(void) { atexit(at_exit); }

__attribute__((destructor)) static void finaliser(void) {
    if (!strcmp(arguments[1], "after_main"))
        mark(2);
}

int main(int argc, char **argv) {
    arguments = argv;
    number = argc > 2 ? atol(argv[2]) : 0;
    set_up();
#define CASE(name)                                                                                 \
    if (!strcmp(argv[1], #name))                                                                   \
        return name(), 0;
    CASE(marks)
    CASE(threads_at_once)
    CASE(short_lived_threads)
    CASE(dies)
    CASE(hangs)
    CASE(forks)
    CASE(closes_descriptors)
    CASE(wild_pointers)
    CASE(lasting_memory)
    CASE(on_a_coroutine)
    CASE(regions)
    CASE(recycles)
    CASE(after_main)
    CASE(retitles)
    CASE(resumes)
    CASE(forks_idly)
    return 98;
}
