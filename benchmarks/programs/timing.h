// Runs `work` on some threads at once, and prints the nanoseconds that one operation took.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MUST(call)                                                                                 \
    do {                                                                                           \
        if (call) {                                                                                \
            fputs("failed: " #call "\n", stderr);                                                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static long operations;
static pthread_barrier_t ready;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

// Usage: PROGRAM OPERATIONS [THREADS]. `work` waits for `ready` once it has set itself up.
static void measure(int argc, char **argv, void *(*work)(void *)) {
    operations = argc > 1 ? atol(argv[1]) : 1000;
    int count = argc > 2 ? atoi(argv[2]) : 1;
    pthread_t threads[count];
    double taken[count], slowest = 0;
    pthread_barrier_init(&ready, NULL, count);
    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, work, &taken[i]);
    work(&taken[0]);
    for (int i = 0; i < count; i++) {
        if (i > 0)
            pthread_join(threads[i], NULL);
        slowest = taken[i] > slowest ? taken[i] : slowest;
    }
    printf("%.1f\n", slowest / operations);
}
