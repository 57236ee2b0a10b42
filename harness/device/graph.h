// Record-and-replay graphs.
#pragma once

#include "list.h"

namespace device {

struct Graph : Object<Graph, ze_graph_handle_t> {
    struct Dependency {
        std::shared_ptr<Event> event;
        std::optional<size_t> node;      // That signals it, if that is in this graph.
        std::shared_ptr<Signal> outside; // Otherwise, what it was bound to at the time.
    };

    struct Node {
        Operation operation;
        std::vector<Dependency> waits;
        std::shared_ptr<Event> signal;
        size_t branch;
    };

    // A list that takes part in the capture. The first is where it began; the rest are forks.
    struct Branch {
        ze_command_list_handle_t list;
        size_t parent;
        std::optional<size_t> joinedAt = {}; // Its last node that the parent waits for.
    };

    enum class State { fresh, capturing, paused, ended };

    // In order of capture, which respects every dependency.
    std::vector<Node> nodes;
    std::vector<Branch> branches;
    State state = State::fresh;
    bool madeByCaller = false;
    uint64_t id = 0;
    std::vector<HostFunction> onDestruction;

    bool hasOpenFork() const;

    // Submits the nodes one after another.
    void replay(Stream &stream) const;

    std::string dot(bool detailed) const;
};

// The graph that is capturing this list, or that has captured this event's signal; else null.
std::shared_ptr<Graph> liveCapture(CommandList &list);
std::shared_ptr<Graph> liveCapture(const Event &event);

// Takes the operation if the list is capturing or if its waits fork a capture onto the list.
bool capture(CommandList &list, Operation &operation, const Events &events);

ze_result_t refuseWaitInCapture();

} // namespace device
