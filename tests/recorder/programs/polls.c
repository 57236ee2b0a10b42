// Polls an event that is not signalled. Usage: polls CASE NUMBER
#define _GNU_SOURCE
#include <callproof.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <ze_api.h>

static ze_event_handle_t event, other;
static long number;
static sem_t asked, done;

static void poll(long times) {
    for (long i = 0; i < times; i++)
        zeEventQueryStatus(event);
}

static void then_succeeds(void) {
    callproof_region_begin("waiting");
    poll(number);
    callproof_region_end("waiting");
    zeEventHostSignal(event);
    poll(1);
}

static void alternates(void) {
    for (long i = 0; i < number; i++)
        zeEventQueryStatus(i % 2 ? event : other);
}

static void slow_once(void) {
    for (int i = 0; i < 100; i++) {
        zeEventHostReset(event);
        poll(i == 50 ? number : 1);
        zeEventHostSignal(event);
    }
}

static void waits(void) {
    for (long i = 0; i < number; i++)
        zeEventHostSynchronize(event, 0);
    zeEventHostSignal(event);
    for (long i = 0; i < number; i++)
        zeEventHostSynchronize(event, 0);
}

static void *signal_when_asked(void *which) {
    sem_wait(&asked);
    callproof_region_begin("signalled");
    zeEventHostSignal(which);
    sem_post(&done);
    return NULL;
}

// Another thread signals an event halfway.
static void poll_beside(ze_event_handle_t which) {
    pthread_t thread;
    pthread_create(&thread, NULL, signal_when_asked, which);
    poll(number);
    sem_post(&asked);
    sem_wait(&done);
    poll(number);
    pthread_join(thread, NULL);
}

static void beside_another(void) { poll_beside(other); }
static void until_signalled(void) { poll_beside(event); }

// The driver sleeps only inside a wait.
static void stop_if_asleep(int signal, siginfo_t *info, void *context) {
    if (((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] == -EINTR)
        raise(SIGSTOP);
}

static void stops_waiting(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = stop_if_asleep, .sa_flags = SA_SIGINFO},
              NULL);
    for (long i = 0;; i++) {
        if (i == number)
            ualarm(1000, 1000);
        zeEventHostSynchronize(event, 1000);
    }
}

static void spins(void) {
    poll(number);
    puts("spinning");
    fflush(stdout);
    poll(1l << 62);
}

int main(int argc, char **argv) {
    ze_driver_handle_t driver;
    ze_context_handle_t context;
    ze_event_pool_handle_t pool;
    if (argc < 3 || zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver))
        return 99;
    number = atol(argv[2]);
    sem_init(&asked, 0, 0);
    sem_init(&done, 0, 0);
    zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);
    zeEventPoolCreate(context,
                      &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                              .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE, .count = 2},
                      0, NULL, &pool);
    zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event);
    zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, .index = 1}, &other);
#define CASE(name)                                                                                 \
    if (!strcmp(argv[1], #name))                                                                   \
        name();
    CASE(then_succeeds)
    CASE(alternates)
    CASE(slow_once)
    CASE(waits)
    CASE(beside_another)
    CASE(until_signalled)
    CASE(stops_waiting)
    CASE(spins)
    return zeEventDestroy(event);
}
