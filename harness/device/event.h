// Events, from a pool or counter-based.
#pragma once

#include "command.h"
#include "ipc_event.h"
#include "object.h"

namespace device {

struct Graph;

struct EventPool : Object<EventPool, ze_event_pool_handle_t> {
    ze_context_handle_t context;
    ze_event_pool_flags_t flags;
    uint32_t count;
    ze_event_counter_based_flags_t counterFlags = 0;

    std::shared_ptr<SharedSlots> slots; // With the IPC flag.
    bool imported = false;
};

struct Event : Object<Event, ze_event_handle_t> {
    // A pool event keeps one flag. A counter-based event is bound to a new signal each time it is
    // appended as one, so earlier waits are unaffected; unbound, it reads as complete.
    std::shared_ptr<Signal> signal;

    // A counter-based IPC event keeps one signal, which counts its commands in all processes.
    std::shared_ptr<SharedSlots> slots;

    ze_event_counter_based_flags_t counterFlags = 0;
    bool timed = false;
    ze_event_pool_handle_t pool = nullptr;
    ze_event_scope_flags_t signalScope = 0, waitScope = 0;

    // The node that signals it, if its latest signal was captured.
    std::weak_ptr<Graph> graph;
    size_t node = 0;

    bool counterBased() const { return counterFlags != 0; }
    bool graphExternal() const { return counterFlags & ZE_EVENT_COUNTER_BASED_FLAG_GRAPH_EXTERNAL; }

    // What a command that signals this event must set.
    std::shared_ptr<Signal> bind();
};

} // namespace device
