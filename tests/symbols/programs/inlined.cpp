// Prints the place from which `report` is called, as an address within the program.
#include <cstdio>
#include <link.h>

__attribute__((noinline)) void report() {
    std::printf("%zu\n", (size_t)__builtin_return_address(0) - 1 - _r_debug.r_map->l_addr);
}

namespace solver {
template <class T> __attribute__((always_inline)) inline T inner(T value) {
    report(); // inner
    return value;
}

__attribute__((noinline)) int outer(int value) {
    return inner(value) + 1; // outer
}
} // namespace solver

int main(int count, char **) { return solver::outer(count) - 2; }
