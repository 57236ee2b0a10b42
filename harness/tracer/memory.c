#include "memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "image.h"
#include "library.h"
#include "valgrind.h"

enum { LARGEST_STACK = 64 << 20, ARENA_ALIGNMENT = 64 << 20, KNOWN_PAGES = 4096 };

// How glibc's malloc begins a heap for threads other than the first. The heap that holds its own
// arena, right behind this, is never unmapped, and its first `size` bytes are accessible.
struct arena_heap {
    uintptr_t arena, previous;
    _Atomic size_t size;
};

// Pages that the kernel has confirmed, each with one of these in its low bits.
enum tenure { MAY_VANISH = 1, IN_ARENA, IN_LIBRARY };
static _Atomic uintptr_t known_pages[KNOWN_PAGES];

extern void *__libc_stack_end;

static uintptr_t heap_start;
static void *const *heap_end;

// The part of this thread's stack that has been seen to be mapped. It stays so while it runs.
static _Thread_local struct {
    uintptr_t low, high;
    bool bottomed;
} stack;

void memory_watch_heap(void *const *end) {
    heap_start = syscall(SYS_brk, 0);
    heap_end = end;
}

// The cheapest system call that reads from a pointer: the kernel fetches the signal set before it
// finds that -1 is not an operation, and changes nothing.
static bool page_readable(uintptr_t page) {
    if (under_valgrind) { // which would print a complaint about the -1
        struct iovec to = {&(char){0}, 1}, from = {(void *)page, 1};
        return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
    }
    return page && syscall(SYS_rt_sigprocmask, -1, page, NULL, 8) < 0 && errno == EINVAL;
}

static void explore_stack(void) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (!stack.high) {
        // glibc puts a thread's descriptor on top of its stack, except for the first thread.
        bool first = syscall(SYS_gettid) == getpid();
        stack.low = stack.high = (uintptr_t)(first ? __libc_stack_end : __builtin_thread_pointer());
    }
    while (!stack.bottomed && stack.low > here && stack.high - here < LARGEST_STACK) {
        uintptr_t page = (stack.low - 1) & -PAGE;
        if (page_readable(page))
            stack.low = page;
        else
            stack.bottomed = true;
    }
}

// Lets the kernel compare, since another thread may be unmapping the word. Nobody is woken.
static bool holds(uintptr_t address, uint32_t value) {
    return syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, value) == 0;
}

static struct arena_heap *heap_around(uintptr_t page) { return (void *)(page & -ARENA_ALIGNMENT); }

static enum tenure tenure_of(uintptr_t page) {
    if (library_found_at((void *)page))
        return IN_LIBRARY;
    const struct arena_heap *heap = heap_around(page);
    // The header grew from 32 bytes to 48 in glibc 2.35.
    for (uintptr_t start = (uintptr_t)heap, arena = start + 48; arena >= start + 32; arena -= 16)
        if (holds(start, arena) && heap->arena == arena && !heap->previous && heap->size &&
            heap->size % PAGE == 0 && heap->size <= ARENA_ALIGNMENT)
            return IN_ARENA;
    return MAY_VANISH;
}

static _Atomic uintptr_t *place_of(uintptr_t page) {
    return &known_pages[page / PAGE % KNOWN_PAGES];
}

void memory_forget(void) {
    for (size_t i = 0; i < KNOWN_PAGES; i++)
        if (known_pages[i] % PAGE == IN_LIBRARY)
            known_pages[i] = 0;
}

__attribute__((noinline)) static bool ask_kernel(uintptr_t page, bool remember) {
    explore_stack();
    if (!page_readable(page))
        return false;
    if (remember)
        atomic_store_explicit(place_of(page), page | tenure_of(page), memory_order_relaxed);
    return true;
}

static bool pages_readable(uintptr_t address, uintptr_t end) {
    for (uintptr_t page = address & -PAGE; page < end; page += PAGE) {
        uintptr_t tenure = atomic_load_explicit(place_of(page), memory_order_relaxed) ^ page;
        bool lasts = tenure == IN_LIBRARY ||
                     (tenure == IN_ARENA && page % ARENA_ALIGNMENT < heap_around(page)->size);
        // A large buffer is read once, so its pages are not worth more system calls.
        if (!lasts && !ask_kernel(page, tenure != MAY_VANISH && end - address <= PAGE))
            return false;
    }
    return true;
}

inline __attribute__((always_inline)) bool readable(uintptr_t address, size_t size) {
    uintptr_t end = address + size;
    if (end <= address)
        return size == 0;
    if (address >= stack.low && end <= stack.high)
        return true;
    if (heap_end && address >= heap_start && end <= (uintptr_t)*heap_end)
        return true;
    return pages_readable(address, end);
}

struct extent readable_around(uintptr_t address) {
    if (!readable(address, 1))
        return (struct extent){0};
    if (address >= stack.low && address < stack.high)
        return (struct extent){stack.low, stack.high - stack.low};
    return (struct extent){address & -PAGE, PAGE};
}

bool mapped_now(uintptr_t address, size_t size) {
    for (uintptr_t page = address & -PAGE; page < address + size; page += PAGE)
        if (!page_readable(page))
            return false;
    return address + size >= address;
}

ptrdiff_t readable_length(uintptr_t address, size_t limit) {
    size_t length = 0;
    while (length < limit) {
        size_t in_page = PAGE - (address + length) % PAGE;
        size_t span = in_page < limit - length ? in_page : limit - length;
        if (!readable(address + length, span))
            return -1;
        size_t found = strnlen((const char *)address + length, span);
        length += found;
        if (found < span)
            break;
    }
    return length;
}

uint64_t digest(const void *data, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const uint8_t *byte = data; size--; byte++)
        hash = (hash ^ *byte) * 0x100000001b3;
    return hash;
}
