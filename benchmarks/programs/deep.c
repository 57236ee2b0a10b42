// Makes one call over and over, below 27 functions with frames of different sizes. With `main` and
// what starts it, a backtrace has 31 frames. Prints the nanoseconds that one call took.
#include <ze_api.h>

#include "timing.h"

static ze_event_handle_t event;

#define FUNCTION __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static void

FUNCTION bottom(void) {
    double start = now();
    for (long i = 0; i < operations; i++)
        MUST(zeEventHostReset(event));
    printf("%.1f\n", (now() - start) / operations);
}

#define ABOVE(below, name)                                                                         \
    FUNCTION name(void) {                                                                          \
        volatile char room[16 * (__COUNTER__ + 1)];                                                \
        *room = 0;                                                                                 \
        below();                                                                                   \
    }
#define TWO(below, name) ABOVE(below, name##1) ABOVE(name##1, name)
#define EIGHT(below, name)                                                                         \
    TWO(below, name##2) TWO(name##2, name##4) TWO(name##4, name##6) TWO(name##6, name)
EIGHT(bottom, a)
EIGHT(a, b)
EIGHT(b, c)
TWO(c, top)

int main(int argc, char **argv) {
    ze_driver_handle_t driver;
    ze_context_handle_t context;
    ze_event_pool_handle_t pool;
    operations = argc > 1 ? atol(argv[1]) : 1000;
    MUST(zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver));
    MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    MUST(zeEventPoolCreate(context,
                           &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 1},
                           0, NULL, &pool));
    MUST(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
    top();
}
