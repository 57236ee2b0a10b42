#include "aside.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "valgrind.h"

enum { STACK_SIZE = 128 << 10 };

void call_on_stack(void *subject, void (*work)(void *), void *top); // in thunks.S

static void run_on_own_stack(void (*work)(void *), void *subject) {
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        work(subject);
        return;
    }
    uintptr_t id =
        valgrind_request(VALGRIND_ADD_STACK, (uintptr_t)stack, (uintptr_t)stack + STACK_SIZE);
    call_on_stack(subject, work, stack + STACK_SIZE);
    valgrind_request(VALGRIND_REMOVE_STACK, id, 0);
    munmap(stack, STACK_SIZE);
}

void aside(void (*work)(void *subject), void *subject) {
    static _Thread_local bool inside;
    if (inside) {
        work(subject);
        return;
    }
    // Signals wait. If we came from the signal stack, the kernel would now take that to be free.
    uint64_t all = UINT64_MAX, blocked;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &blocked, sizeof all);
    int cancellation = PTHREAD_CANCEL_ENABLE;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    valgrind_mute();
    inside = true;
    run_on_own_stack(work, subject);
    inside = false;
    valgrind_unmute();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
    pthread_setcancelstate(cancellation, NULL);
}
