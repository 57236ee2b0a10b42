#include "sheets.h"

#include <string.h>

static const char *const FUNCTIONS[MAX_FUNCTIONS] = {
    [ALLOCATE] = "zeMemAllocHost",
    [FREE] = "zeMemFree",
    [GET_PROPERTIES] = "zeDeviceGetProperties",
    [GET_TIME] = "zeDeviceGetGlobalTimestamps",
    [APPEND_TIMESTAMP] = "zeCommandListAppendWriteGlobalTimestamp",
    [APPEND_BARRIER] = "zeCommandListAppendBarrier",
    [APPEND_COPY] = "zeCommandListAppendMemoryCopy",
    [CREATE_LIST] = "zeCommandListCreate",
    [CLOSE_LIST] = "zeCommandListClose",
    [DESTROY_LIST] = "zeCommandListDestroy",
    [EXECUTE_LISTS] = "zeCommandQueueExecuteCommandLists",
};

enum { LIST_DESC = 0xf, HOST_MEMORY_DESC = 0x16, DEVICE_PROPERTIES_1_2 = 0x20006 };
enum { SHEETS_PER_ALLOCATION = 64, MAX_PAGES = 1 << 14, MAX_CONTEXTS = 1 << 20 };
static const uint64_t SYNCHRONIZED_FOR = 100000000; // nanoseconds

// Level Zero's structs, as far as they are used.
struct ze_descriptor {
    uint32_t stype;
    const void *next;
    uint32_t words[2];
};

struct ze_device_properties {
    uint32_t stype;
    void *next;
    char before[64];
    uint64_t ticks_per_second;
    uint32_t valid_bits;
    char after[276];
};

struct allocation {
    struct allocation *next;
    struct sheet *sheets;
    size_t used;
};

static struct pool context_pool = {sizeof(struct context), .limit = MAX_CONTEXTS};
static struct pool clock_pool = {sizeof(struct clock), .limit = MAX_CONTEXTS};
static struct pool allocation_pool = {sizeof(struct allocation), .limit = MAX_PAGES};
static struct pool page_pool = {sizeof(struct page), .limit = MAX_PAGES};
static struct map contexts, clocks;

bool is_open(const struct context *context) {
    return context->handle && is_loaded(context->loader);
}

struct context *context_of(const struct target *creator, uint64_t handle) {
    struct context *context = (void *)map_get(&contexts, handle);
    if (context && is_open(context))
        return context;
    const struct loader *loader = creator ? loader_of(creator, FUNCTIONS) : NULL;
    if (!loader || !(context = pool_take(&context_pool)))
        return NULL;
    *context = (struct context){handle, .loader = loader};
    bind_handle(&contexts, handle, (uintptr_t)context);
    return context;
}

void context_end(struct context *context) {
    for (struct page *page; (page = context->spare);) {
        context->spare = page->next;
        pool_give(&page_pool, page);
    }
    for (struct allocation *it; (it = context->allocations);) {
        context->allocations = it->next;
        if (!context->is_suspect)
            CALL(context->loader, FREE, context->handle, (uintptr_t)it->sheets);
        pool_give(&allocation_pool, it);
    }
    context->handle = 0;
}

static struct sheet *new_sheet(struct context *context) {
    struct allocation *latest = context->allocations;
    if (!latest || latest->used == SHEETS_PER_ALLOCATION) {
        if (!(latest = pool_take(&allocation_pool)))
            return NULL;
        struct ze_descriptor descriptor = {.stype = HOST_MEMORY_DESC};
        if (!CALL(context->loader, ALLOCATE, context->handle, AT(descriptor),
                  SHEETS_PER_ALLOCATION * sizeof(struct sheet), sizeof(struct sheet),
                  AT(latest->sheets))) {
            pool_give(&allocation_pool, latest);
            return NULL;
        }
        latest->next = context->allocations;
        context->allocations = latest;
    }
    return &latest->sheets[latest->used++];
}

struct page *page_take(struct context *context) {
    struct page *page = context->spare;
    if (page) {
        context->spare = page->next;
        *page = (struct page){.sheet = page->sheet};
    } else if ((page = pool_take(&page_pool)) && !(page->sheet = new_sheet(context))) {
        pool_give(&page_pool, page);
        return NULL;
    }
    if (page)
        memset((void *)page->sheet, 0, sizeof *page->sheet);
    return page;
}

// A suspect one is not given back, so that the limit on pages is one on the driver's memory too.
void page_give(struct context *context, struct page *page) {
    if (!context->handle) {
        pool_give(&page_pool, page);
    } else if (!page->is_suspect) {
        page->next = context->spare;
        context->spare = page;
    }
}

uint64_t create_list(const struct context *context, const struct clock *clock, uint32_t ordinal) {
    struct ze_descriptor descriptor = {LIST_DESC, .words = {ordinal}};
    uint64_t list = 0;
    CALL(context->loader, CREATE_LIST, context->handle, clock->device, AT(descriptor), AT(list));
    return list;
}

struct clock *clock_of(uint64_t device) {
    struct clock *clock = (void *)map_get(&clocks, device);
    if (!clock && (clock = pool_take(&clock_pool))) {
        clock->device = device;
        bind_handle(&clocks, device, (uintptr_t)clock);
    }
    return clock;
}

static bool describe(struct clock *clock, const struct loader *loader) {
    struct ze_device_properties properties = {.stype = DEVICE_PROPERTIES_1_2};
    if (!CALL(loader, GET_PROPERTIES, clock->device, AT(properties)) ||
        !properties.ticks_per_second)
        return false;
    uint32_t bits = properties.valid_bits;
    clock->mask = bits && bits < 64 ? (1ull << bits) - 1 : UINT64_MAX;
    clock->period = 1e9 / properties.ticks_per_second;
    return true;
}

// The driver's own host time is of another clock than the trace's.
static void synchronize(struct clock *clock, const struct loader *loader) {
    uint64_t tightest = UINT64_MAX, host, device;
    for (int tries = 0; tries < 3; tries++) {
        struct clock_pair before = clock_pair();
        if (!CALL(loader, GET_TIME, clock->device, AT(host), AT(device)))
            return;
        uint64_t width = clock_ticks() - before.ticks;
        if (width < tightest) {
            tightest = width;
            clock->host = (struct clock_pair){before.ticks + width / 2, before.nanoseconds};
            clock->ticks = device;
        }
    }
}

// The counter wraps, after some minutes on some devices.
static int64_t ticks_between(const struct clock *clock, uint64_t earlier, uint64_t later) {
    uint64_t ticks = (later - earlier) & clock->mask;
    return ticks > clock->mask / 2 ? ticks | ~clock->mask : ticks;
}

bool clock_convert(struct clock *clock, const struct loader *loader, struct stamps stamps,
                   struct row *row) {
    if (!clock->period && !describe(clock, loader))
        return false;
    if (clock_pair().nanoseconds - clock->host.nanoseconds > SYNCHRONIZED_FOR)
        synchronize(clock, loader);
    int64_t took = ticks_between(clock, stamps.start, stamps.end);
    int64_t end = ticks_between(clock, clock->ticks, stamps.end) * clock->period;
    int64_t now = clock_pair().nanoseconds - clock->host.nanoseconds;
    row->ticks = clock->host.ticks;
    row->duration = took * clock->period;
    row->start = (end < now ? end : now) - row->duration;
    return row->ticks && took >= 0;
}
