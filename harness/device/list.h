// Command lists, regular and immediate.
#pragma once

#include "event.h"
#include "scheduler.h"

#include <optional>
#include <span>

namespace device {

// The events of one append.
struct Events {
    Events(Event *signal, uint32_t waitCount, ze_event_handle_t *waitHandles);

    Event *signal;
    std::vector<Event *> waits;
};

// A command that zeCommandListGetNextCommandIdExp made updatable.
struct MutableCommand {
    size_t index;
    ze_mutable_command_exp_flags_t flags;
    std::vector<ze_kernel_handle_t> kernels;
    size_t waitCount = 0;
};

struct CommandList : Object<CommandList, ze_command_list_handle_t> {
    ze_context_handle_t context;
    ze_device_handle_t device;
    uint32_t ordinal;
    bool copyOnly, inOrder;

    // An immediate list.
    std::shared_ptr<Stream> stream;
    ze_command_queue_desc_t queueDesc{};
    std::weak_ptr<Graph> graph;

    // A regular list.
    ze_command_list_flags_t flags = 0;
    std::vector<Command> commands;
    bool closed = false;

    // A mutable list: updates change `commands`, and closing commits them.
    bool isMutable = false;
    std::vector<MutableCommand> mutableCommands;
    std::vector<Command> committed;

    bool synchronous() const { return queueDesc.mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS; }

    // Captures, records or submits the operation, as the list's state demands.
    void append(Operation &&operation, const Events &events);
    void appendUncaptured(Operation &&operation, const Events &events);

    // Submits to an immediate list whatever `body` submits, after the waits and before the signal.
    template <class Body> void submitBetween(const Events &events, Body body) {
        checkSignal(events.signal);
        scheduler::submit(*stream, {Marker{"wait"}, waitsFor(events.waits)});
        body();
        scheduler::submit(*stream, {Marker{"signal"}, {}, signalFor(events.signal)});
        flush();
    }

    void checkSignal(const Event *event) const;
    static std::vector<Wait> waitsFor(std::span<Event *const> events);
    static std::shared_ptr<Signal> signalFor(Event *event);

private:
    void flush(bool mayStep = true);
};

// Checks that an engine of that kind can run all the lists, and returns them.
std::vector<CommandList *> executableLists(uint32_t count, ze_command_list_handle_t *handles,
                                           bool copyOnly);

void submitLists(Stream &stream, std::span<CommandList *const> lists);

// Fails unless the profile has that engine.
bool isCopyOnly(uint32_t ordinal, uint32_t index = 0);

} // namespace device
