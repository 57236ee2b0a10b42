#include "injection.h"

#include <string.h>

#include "aside.h"
#include "image.h"
#include "memory.h"

// The recorder tells the user of each injection that has no such note.
static void note_reached(void *injection) {
    note("injected %td", (struct injection *)injection - plan->injections);
}

uint32_t injected_result(const struct target *target) {
    uint32_t result = 0;
    for (uint32_t i = 0; i < plan->injection_count; i++) {
        struct injection *injection = &plan->injections[i];
        if (injection->code != target->code)
            continue;
        uint64_t number = ++image->calls_counted[i];
        if (number == injection->first)
            aside(note_reached, injection);
        if (!result && injection->first <= number && number <= injection->last)
            result = injection->result;
    }
    return result;
}

uint64_t fail_call(const struct function *function, const uint64_t *arguments, uint32_t result) {
    if (!function->returns_value)
        return result;
    uintptr_t status = arguments[function->status_word];
    if (status && readable(status, sizeof result))
        memcpy((void *)status, &result, sizeof result);
    return 0;
}
