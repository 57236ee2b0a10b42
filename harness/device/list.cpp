#include "list.h"

#include "config.h"
#include "device.h"
#include "entry.h"
#include "graph.h"

namespace device {

Events::Events(Event *signal, uint32_t waitCount, ze_event_handle_t *waitHandles) : signal(signal) {
    require(waitHandles || !waitCount);
    for (const auto handle : std::span(waitHandles, waitCount))
        waits.push_back(&Event::from(handle));
}

bool isCopyOnly(uint32_t ordinal, uint32_t index) {
    const auto &groups = config().queueGroups;
    require(ordinal < groups.size() && index < groups[ordinal].engines);
    return groups[ordinal].copyOnly;
}

void CommandList::checkSignal(const Event *event) const {
    if (event && event->counterBased())
        require(inOrder &&
                event->counterFlags & (stream ? ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE
                                              : ZE_EVENT_COUNTER_BASED_FLAG_NON_IMMEDIATE));
}

std::vector<Wait> CommandList::waitsFor(std::span<Event *const> events) {
    std::vector<Wait> waits;
    for (const Event *event : events) {
        require(event->signal || config().strict());
        if (event->signal)
            waits.push_back({event->signal});
    }
    return waits;
}

std::shared_ptr<Signal> CommandList::signalFor(Event *event) {
    if (!event)
        return nullptr;
    event->graph.reset();
    return event->bind();
}

void CommandList::append(Operation &&operation, const Events &events) {
    if (!capture(*this, operation, events))
        appendUncaptured(std::move(operation), events);
}

void CommandList::appendUncaptured(Operation &&operation, const Events &events) {
    checkSignal(events.signal);
    const bool ordered = inOrder || copyOnly || !isWork(operation);
    Command command{std::move(operation), waitsFor(events.waits), signalFor(events.signal),
                    ordered};
    if (stream) {
        const bool measures = command.measures();
        scheduler::submit(*stream, std::move(command));
        return flush(!measures);
    }
    if (closed)
        return; // Intel's driver writes it behind the end of the batch, where it never runs.
    if (!mutableCommands.empty() && mutableCommands.back().index == commands.size())
        mutableCommands.back().waitCount = events.waits.size();
    commands.push_back(std::move(command));
}

void CommandList::flush(bool mayStep) {
    if (!synchronous())
        return scheduler::advance(mayStep);
    const auto held = stream; // Another thread may destroy the list meanwhile.
    scheduler::advance();
    const ze_result_t result = scheduler::wait(*held, scheduler::forever);
    require(result == ZE_RESULT_SUCCESS, result);
}

std::vector<CommandList *> executableLists(uint32_t count, ze_command_list_handle_t *handles,
                                           bool copyOnly) {
    std::vector<CommandList *> lists;
    for (const auto handle : array(handles, count)) {
        CommandList &list = CommandList::from(handle);
        require(!list.stream && list.copyOnly == copyOnly,
                ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE);
        require(list.closed);
        lists.push_back(&list);
    }
    return lists;
}

void submitLists(Stream &stream, std::span<CommandList *const> lists) {
    for (const CommandList *list : lists) {
        for (const Command &command : list->isMutable ? list->committed : list->commands)
            scheduler::submit(stream, Command(command));
        stream.endBatch(); // Lists do not overlap.
    }
}

namespace {

CommandList &createList(Context &context, Device &device, uint32_t ordinal, uint32_t index) {
    const bool copyOnly = isCopyOnly(ordinal, index);
    CommandList &list = CommandList::create();
    list.context = context.handle();
    list.device = device.handle();
    list.ordinal = ordinal;
    list.copyOnly = copyOnly;
    return list;
}

void createRegular(Context &context, Device &device, const ze_command_list_desc_t &desc,
                   ze_command_list_handle_t &handle) {
    const bool isMutable =
        chained<void>(desc.pNext, ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC);
    requireSupport(!isMutable || config().offers(extension::mutableLists));
    CommandList &list = createList(context, device, desc.commandQueueGroupOrdinal, 0);
    list.flags = desc.flags;
    list.inOrder = desc.flags & ZE_COMMAND_LIST_FLAG_IN_ORDER;
    list.isMutable = isMutable;
    handle = list.handle();
}

void createImmediate(Context &context, Device &device, const ze_command_queue_desc_t &desc,
                     ze_command_list_handle_t &handle) {
    CommandList &list = createList(context, device, desc.ordinal, desc.index);
    list.queueDesc = desc;
    list.inOrder = desc.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER;
    list.stream = Stream::create("list", list.handle(), device.handle(), desc);
    handle = list.handle();
}

void destroy(CommandList &list) {
    const auto stream = list.stream;
    CommandList::destroy(list);
    if (stream)
        scheduler::drain(*stream); // As Intel's driver does.
}

void close(CommandList &list) {
    list.closed = true;
    if (list.isMutable)
        list.committed = list.commands;
}

void reset(CommandList &list) {
    list.closed = false;
    list.commands.clear();
    list.mutableCommands.clear();
    list.committed.clear();
}

ze_result_t hostSynchronize(CommandList &list, uint64_t timeout) {
    require(list.stream != nullptr);
    return liveCapture(list) ? refuseWaitInCapture() : scheduler::wait(*list.stream, timeout);
}

// As in Intel's driver, this goes straight to the device even during a capture.
void appendLists(CommandList &list, uint32_t count, ze_command_list_handle_t *handles,
                 Event *signal, uint32_t waitCount, ze_event_handle_t *waits) {
    require(list.stream != nullptr);
    const auto lists = executableLists(count, handles, list.copyOnly);
    list.submitBetween({signal, waitCount, waits}, [&] { submitLists(*list.stream, lists); });
}

void appendListsWithParameters(CommandList &list, uint32_t count, ze_command_list_handle_t *handles,
                               const void *, Event *signal, uint32_t waitCount,
                               ze_event_handle_t *waits) {
    appendLists(list, count, handles, signal, waitCount, waits);
}

void getDevice(CommandList &list, ze_device_handle_t &device) { device = list.device; }

void getContext(CommandList &list, ze_context_handle_t &context) { context = list.context; }

void getOrdinal(CommandList &list, uint32_t &ordinal) { ordinal = list.ordinal; }

void getFlags(CommandList &list, ze_command_list_flags_t &flags) { flags = list.flags; }

void isImmediate(CommandList &list, ze_bool_t &answer) { answer = list.stream != nullptr; }

template <auto field>
void getImmediate(CommandList &list, std::remove_cvref_t<decltype(list.queueDesc.*field)> &value) {
    require(list.stream != nullptr);
    value = list.queueDesc.*field;
}

} // namespace

Entries listEntries() {
    using Desc = ze_command_queue_desc_t;
    return {
        ENTRY(zeCommandListCreate, createRegular),
        ENTRY(zeCommandListCreateImmediate, createImmediate),
        ENTRY(zeCommandListDestroy, destroy),
        ENTRY(zeCommandListClose, close),
        ENTRY(zeCommandListReset, reset),
        ENTRY(zeCommandListHostSynchronize, hostSynchronize),
        ENTRY_OF(extension::listAppend, zeCommandListImmediateAppendCommandListsExp, appendLists),
        ENTRY(zeCommandListImmediateAppendCommandListsWithParameters, appendListsWithParameters),
        ENTRY(zeCommandListGetDeviceHandle, getDevice),
        ENTRY(zeCommandListGetContextHandle, getContext),
        ENTRY(zeCommandListGetOrdinal, getOrdinal),
        ENTRY(zeCommandListGetFlags, getFlags),
        ENTRY(zeCommandListIsImmediate, isImmediate),
        ENTRY(zeCommandListImmediateGetIndex, getImmediate<&Desc::index>),
        ENTRY(zeCommandListImmediateGetFlags, getImmediate<&Desc::flags>),
        ENTRY(zeCommandListImmediateGetMode, getImmediate<&Desc::mode>),
        ENTRY(zeCommandListImmediateGetPriority, getImmediate<&Desc::priority>),
    };
}

} // namespace device
