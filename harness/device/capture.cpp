// What goes into a graph, and how it comes out again.
#include "config.h"
#include "graph.h"

#include <algorithm>

namespace device {
namespace {

std::shared_ptr<Graph> ifCapturing(const std::weak_ptr<Graph> &candidate) {
    auto graph = candidate.lock();
    return graph && graph->state == Graph::State::capturing ? graph : nullptr;
}

bool isInternal(const Event *event) {
    return event && event->counterBased() && !event->graphExternal() && liveCapture(*event);
}

std::shared_ptr<Graph> fork(CommandList &list, const Events &events) {
    for (const Event *event : events.waits) {
        if (auto graph = liveCapture(*event)) {
            require(list.stream && !list.synchronous(), ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE);
            graph->branches.push_back({list.handle(), graph->nodes[event->node].branch});
            list.graph = graph;
            return graph;
        }
    }
    return nullptr;
}

} // namespace

std::shared_ptr<Graph> liveCapture(CommandList &list) {
    // The graph may have begun again without this list.
    auto graph = ifCapturing(list.graph);
    return graph && std::ranges::count(graph->branches, list.handle(), &Graph::Branch::list)
               ? graph
               : nullptr;
}

std::shared_ptr<Graph> liveCapture(const Event &event) { return ifCapturing(event.graph); }

ze_result_t refuseWaitInCapture() {
    return config().strict() ? ZE_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED
                             : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

bool capture(CommandList &list, Operation &operation, const Events &events) {
    auto graph = liveCapture(list);
    if (!graph && !(graph = fork(list, events))) {
        require(!isInternal(events.signal) || !config().strict(),
                ZE_RESULT_ERROR_GRAPH_INTERNAL_EVENT);
        return false;
    }
    for (const Event *event : events.waits) {
        const auto source = liveCapture(*event);
        require(!source || source == graph || !config().strict(),
                ZE_RESULT_ERROR_GRAPH_CAPTURE_MERGE_ATTEMPT);
    }

    auto &branches = graph->branches;
    const size_t branch =
        std::ranges::find(branches, list.handle(), &Graph::Branch::list) - branches.begin();
    Graph::Node node{std::move(operation), {}, nullptr, branch};
    for (Event *event : events.waits) {
        if (liveCapture(*event) != graph) {
            node.waits.push_back({event->shared_from_this(), std::nullopt, event->signal});
            continue;
        }
        node.waits.push_back({event->shared_from_this(), event->node, nullptr});
        const size_t source = graph->nodes[event->node].branch;
        if (source != branch && branches[source].parent == branch)
            branches[source].joinedAt = event->node;
    }
    if (events.signal) {
        node.signal = events.signal->shared_from_this();
        node.signal->graph = graph;
        node.signal->node = graph->nodes.size();
    }
    graph->nodes.push_back(std::move(node));
    return true;
}

bool Graph::hasOpenFork() const {
    for (size_t branch = 1; branch < branches.size(); ++branch) {
        const auto joinedAt = branches[branch].joinedAt;
        const auto isLateWork = [&](const Node &node) {
            return node.branch == branch &&
                   (isWork(node.operation) || std::holds_alternative<HostFunction>(node.operation));
        };
        if (!joinedAt || std::any_of(nodes.begin() + *joinedAt + 1, nodes.end(), isLateWork))
            return true;
    }
    return false;
}

void Graph::replay(Stream &stream) const {
    for (const Node &node : nodes) {
        Command command{node.operation};
        for (const auto &[event, source, outside] : node.waits)
            if (const auto &signal = event->graphExternal() ? event->signal : outside;
                !source && signal)
                command.waits.push_back({signal});
        // An internal counter-based event that has been reused since belongs to its new command.
        Event *event = node.signal.get();
        if (event &&
            (!event->counterBased() || event->graphExternal() || event->graph.lock().get() == this))
            command.signal = event->bind();
        scheduler::submit(stream, std::move(command));
    }
}

std::string Graph::dot(bool detailed) const {
    const auto name = [](size_t node) { return "n" + std::to_string(node); };
    std::string text = "digraph \"graph\" {\n";
    std::vector<std::optional<size_t>> previous(branches.size());
    for (size_t index = 0; const Node &node : nodes) {
        text += "  " + name(index) + " [label=\"" + describe(node.operation);
        if (detailed)
            text += "\\nlist " + hex(branches[node.branch].list);
        text += "\"];\n";
        if (previous[node.branch])
            text += "  " + name(*previous[node.branch]) + " -> " + name(index) + ";\n";
        for (const Dependency &wait : node.waits)
            if (wait.node && wait.node != previous[node.branch])
                text += "  " + name(*wait.node) + " -> " + name(index) + ";\n";
        previous[node.branch] = index++;
    }
    return text + "}\n";
}

} // namespace device
