#include "batches.h"

#include <string.h>

#include "../image.h"
#include "../memory.h"
#include "sheets.h"

enum { MAX_BATCHES = 1 << 20, MAX_RUNS = 1 << 20, MAX_CARRIERS = 256 };
static const uint64_t SETTLING_NANOSECONDS = 5000000;

// One submission's share of one page.
struct run {
    struct run *next;
    struct page *page;
    struct page *copy; // where its timestamps will be once they are saved
    uint64_t carrier;  // the tracer's own list that saves them, where there is no immediate one
    uint64_t submission;
    uint32_t read, count;
    bool ambiguous; // what is in its page may be from an unread run, so only a copy will do
};

static struct pool batch_pool = {sizeof(struct batch), .limit = MAX_BATCHES};
static struct pool run_pool = {sizeof(struct run), .limit = MAX_RUNS};
static _Atomic(struct batch *) active;
static unsigned carriers;

static struct batch *new_batch(struct context *context, struct clock *clock, uint32_t ordinal,
                               bool immediate) {
    struct batch *batch = context && clock ? pool_take(&batch_pool) : NULL;
    if (batch)
        *batch = (struct batch){NULL, context, clock, ordinal, 1, .immediate = immediate};
    return batch;
}

struct batch *batch_create(const struct target *creator, uint64_t context, uint64_t device,
                           uint32_t ordinal, bool immediate) {
    return new_batch(context_of(creator, context), clock_of(device), ordinal, immediate);
}

struct batch *batch_like(const struct batch *other) {
    return new_batch(other->context, other->clock, other->ordinal, false);
}

static bool add_run(struct batch *batch, struct page *page, uint64_t submission) {
    struct run *run = pool_take(&run_pool);
    if (!run)
        return false;
    *run = (struct run){
        .page = page, .submission = submission, .count = page->count, .ambiguous = batch->overrun};
    *(batch->first_run ? &batch->last_run->next : &batch->first_run) = run;
    batch->last_run = run;
    batch->unsaved = batch->unsaved ?: run;
    if (!batch->active) {
        batch->active = true;
        batch->next_active = active;
        active = batch;
    }
    return true;
}

// A carrier's last command is what tells of its end, so it is destroyed only after the next one's.
static void spend_carrier(struct batch *batch, uint64_t carrier) {
    if (batch->spent_carrier && is_open(batch->context))
        CALL(batch->context->loader, DESTROY_LIST, batch->spent_carrier);
    carriers -= batch->spent_carrier != 0;
    batch->spent_carrier = carrier;
}

// What the device may yet write to, or run, is never used again.
static void retire_run(struct batch *batch) {
    struct run *run = batch->first_run;
    bool over = run->read == run->count;
    batch->first_run = run->next;
    if (batch->unsaved == run)
        batch->unsaved = run->next;
    run->page->is_suspect |= !over;
    if (run->copy) {
        run->copy->is_suspect = !over;
        page_give(batch->context, run->copy);
    }
    if (run->carrier && over)
        spend_carrier(batch, run->carrier);
    if (batch->immediate)
        page_give(batch->context, run->page);
    if (batch->immediate && !batch->first_run)
        batch->last_page = NULL;
    batch->context->is_suspect |= !over;
    pool_give(&run_pool, run);
}

static void abandon_runs(struct batch *batch) {
    while (batch->first_run)
        retire_run(batch);
}

static struct stamps stamps_at(const struct run *run) {
    const volatile struct stamps *at = &(run->copy ?: run->page)->sheet->slots[run->read];
    uint64_t end = at->end; // first: should another run begin meanwhile, the two will not fit
    return (struct stamps){at->start, end};
}

// Returns whether it is over.
static bool read_run(struct batch *batch, struct run *run) {
    if (run->copy ? !run->copy->sheet->copied : run->ambiguous && batch->references)
        return run->read == run->count;
    for (; run->read < run->count; run->read++) {
        struct command *command = &run->page->commands[run->read];
        struct stamps now = stamps_at(run);
        struct row row = {command->call, .submission = run->submission};
        bool fresh = now.start != command->seen.start && now.end != command->seen.end;
        if (!fresh && !run->copy && !command->broken)
            return false;
        run->page->is_suspect |= command->broken;
        command->seen = now;
        if (fresh && row.call && clock_convert(batch->clock, batch->context->loader, now, &row))
            row_append(row);
    }
    return !batch->immediate || run->count == SLOTS;
}

static void read_batch(struct batch *batch) {
    while (batch->first_run && read_run(batch, batch->first_run))
        retire_run(batch);
}

// The command that has begun and not ended, if any.
static struct command *running(const struct batch *batch) {
    const struct run *run = batch->first_run;
    if (!run || run->copy || run->ambiguous || run->read == run->count)
        return NULL;
    struct command *command = &run->page->commands[run->read];
    return stamps_at(run).start != command->seen.start ? command : NULL;
}

static void await_end(struct batch *batch, const struct command *command) {
    uint64_t deadline = clock_pair().nanoseconds + SETTLING_NANOSECONDS;
    while (running(batch) == command && clock_pair().nanoseconds < deadline)
        read_batch(batch);
}

static void deactivate_idle(void) {
    struct batch *first = active;
    for (struct batch **link = &first; *link;) {
        if (((*link)->active = (*link)->first_run != NULL))
            link = &(*link)->next_active;
        else
            *link = (*link)->next_active;
    }
    active = first;
}

void batches_collect(uint64_t event) {
    if (!active)
        return;
    state_lock();
    for (struct batch *batch = active; batch; batch = batch->next_active) {
        if (!is_open(batch->context))
            continue;
        read_batch(batch);
        struct command *command = event ? running(batch) : NULL;
        if (command && command->signal == event) {
            await_end(batch, command);
            if (running(batch) == command)
                command->signal = 0; // an earlier command signalled it
        }
    }
    deactivate_idle();
    state_unlock();
}

// Finalisers destroy things after the driver has taken its memory back.
static bool can_be_read(const struct batch *batch) {
    return batch->first_run && is_open(batch->context) &&
           readable((uintptr_t)batch->first_run->page->sheet, sizeof(struct sheet));
}

static void settle(struct batch *batch) {
    if (!can_be_read(batch))
        return;
    read_batch(batch);
    const struct command *command = running(batch);
    if (command)
        await_end(batch, command);
}

void batch_settle(struct batch *batch) {
    state_lock();
    settle(batch);
    state_unlock();
}

void batch_release(struct batch *batch) {
    if (!batch || --batch->references)
        return;
    if (can_be_read(batch))
        read_batch(batch);
    abandon_runs(batch);
    spend_carrier(batch, 0);
    for (struct page *page; (page = batch->first_page);) {
        batch->first_page = page->next;
        page_give(batch->context, page);
    }
    if (batch->active)
        deactivate_idle();
    pool_give(&batch_pool, batch);
}

void context_close(uint64_t handle) {
    state_lock();
    struct context *context = context_of(NULL, handle);
    for (struct batch *batch = active; batch; batch = batch->next_active) {
        if (batch->context == context) {
            settle(batch);
            abandon_runs(batch);
        }
    }
    if (context)
        context_end(context);
    state_unlock();
}

static struct page *add_page(struct batch *batch) {
    struct page *page = page_take(batch->context);
    if (page && batch->immediate && !add_run(batch, page, 0)) {
        page_give(batch->context, page);
        return NULL;
    }
    if (page && !batch->immediate)
        *(batch->first_page ? &batch->last_page->next : &batch->first_page) = page;
    return page ? batch->last_page = page : NULL;
}

struct slot batch_add(struct batch *batch) {
    struct page *page = batch->last_page;
    if (!is_open(batch->context) || ((!page || page->count == SLOTS) && !(page = add_page(batch))))
        return (struct slot){0};
    uint32_t at = page->count++;
    if (batch->immediate)
        batch->last_run->count++;
    volatile struct stamps *stamps = &page->sheet->slots[at];
    return (struct slot){&page->commands[at], batch->context->loader, AT(stamps->start),
                         AT(stamps->end)};
}

static void skip_unsaved(struct batch *batch) {
    for (; batch->unsaved; batch->unsaved = batch->unsaved->next) {
        batch->unsaved->count = batch->unsaved->read;
        batch->overrun = true;
    }
}

void batch_submitted(struct batch *batch, uint64_t submission) {
    if (batch->immediate || !is_open(batch->context))
        return;
    skip_unsaved(batch); // there is one if a call submits a list twice
    for (struct page *page = batch->first_page; page; page = page->next)
        add_run(batch, page, submission);
    batch->overrun = false;
}

bool append_timestamp(const struct loader *loader, uint64_t list, uintptr_t address,
                      struct waits waits) {
    return CALL(loader, APPEND_TIMESTAMP, list, address, 0, waits.count, waits.events);
}

static bool append_copies(struct batch *batch, uint64_t list, struct waits waits) {
    const struct loader *loader = batch->context->loader;
    bool fine = CALL(loader, APPEND_BARRIER, list, 0, waits.count, waits.events);
    while (fine) {
        state_lock();
        struct run *run = batch->unsaved;
        struct page *from = run ? run->page : NULL, *to = run ? page_take(batch->context) : NULL;
        if (to) {
            run->copy = to;
            batch->unsaved = run->next;
        }
        state_unlock();
        if (!to)
            return !run;
        fine = CALL(loader, APPEND_COPY, list, AT(to->sheet->slots), AT(from->sheet->slots),
                    sizeof from->sheet->slots) &&
               CALL(loader, APPEND_BARRIER, list) &&
               append_timestamp(loader, list, AT(to->sheet->copied), (struct waits){0});
    }
    return false;
}

static bool submit_copies(struct batch *batch, uint64_t queue) {
    const struct loader *loader = batch->context->loader;
    uint64_t list = create_list(batch->context, batch->clock, batch->ordinal);
    if (!list)
        return false;
    bool built = append_copies(batch, list, (struct waits){0}) && CALL(loader, CLOSE_LIST, list);
    state_lock();
    built = built && batch->first_run && batch->last_run->copy && !batch->last_run->carrier;
    if (built) {
        batch->last_run->carrier = list;
        carriers++;
    }
    state_unlock();
    if (!built)
        CALL(loader, DESTROY_LIST, list);
    return built && CALL(loader, EXECUTE_LISTS, queue, 1, AT(list));
}

void batch_save(struct batch *batch, uint64_t immediate_list, struct waits waits, uint64_t queue) {
    state_lock();
    if (!batch->immediate && can_be_read(batch))
        read_batch(batch);
    bool needed = !batch->immediate && batch->unsaved && is_open(batch->context);
    bool possible = immediate_list || (queue && carriers < MAX_CARRIERS);
    state_unlock();
    if (!needed || !possible ||
        (queue ? submit_copies(batch, queue) : append_copies(batch, immediate_list, waits)))
        return;
    state_lock();
    abandon_runs(batch);
    batch->overrun = true;
    state_unlock();
}
