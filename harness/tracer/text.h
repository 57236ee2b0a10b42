#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Not isupper: this library's libc sets up its per-thread tables in the first thread only.
static inline bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
