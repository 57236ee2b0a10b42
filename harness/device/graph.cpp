// The entry points of both graph surfaces. They differ in argument order and in result codes.
#include "graph.h"

#include "config.h"
#include "device.h"
#include "entry.h"

#include <fstream>

namespace device {
namespace {

using State = Graph::State;

struct ExecutableGraph : Object<ExecutableGraph, ze_executable_graph_handle_t> {
    explicit ExecutableGraph(Graph &graph)
        : source(graph.shared_from_this()), empty(graph.nodes.empty()) {}
    const std::shared_ptr<Graph> source;
    const bool empty; // Only then can the source change, by another capture.
};

Graph &newGraph() {
    static uint64_t lastId = 0;
    Graph &graph = Graph::create();
    graph.id = ++lastId;
    return graph;
}

// Most graph functions answer INVALID_ARGUMENT for a null, so they take pointers.

void create(Context *context, const void *next, ze_graph_handle_t *handle) {
    require(context && handle && !next);
    Graph &graph = newGraph();
    graph.madeByCaller = true;
    *handle = graph.handle();
}

void createExp(Context *context, ze_graph_handle_t *handle, const void *next) {
    create(context, next, handle);
}

void destroy(Graph *graph) {
    require(graph);
    const auto callbacks = std::move(graph->onDestruction);
    graph->state = State::ended;
    Graph::destroy(*graph);
    const Unlocked unlocked;
    for (const auto &[function, data] : callbacks)
        function(data);
}

void beginInto(CommandList *list, Graph *graph, const void *next) {
    require(list && graph && !next && !liveCapture(*list));
    require(graph->nodes.empty() && (graph->state == State::fresh || graph->state == State::ended));
    graph->state = State::capturing;
    graph->branches = {{list->handle(), 0}};
    list->graph = graph->weak_from_this();
}

void begin(CommandList *list, const void *next) {
    require(list && !next && list->stream && !list->synchronous() && !liveCapture(*list));
    beginInto(list, &newGraph(), nullptr);
}

std::shared_ptr<Graph> requireCapture(CommandList &list) {
    auto graph = liveCapture(list);
    require(graph != nullptr, config().strict() ? ZE_RESULT_ERROR_COMMAND_LIST_NOT_CAPTURING
                                                : ZE_RESULT_ERROR_INVALID_ARGUMENT);
    return graph;
}

void end(CommandList *list, const void *next, ze_graph_handle_t *handle) {
    require(list && !next);
    const auto graph = requireCapture(*list);
    require(graph->branches[0].list == list->handle() && (handle || graph->madeByCaller));
    graph->state = State::ended;
    if (handle)
        *handle = graph->handle();
    require(!graph->hasOpenFork() || !config().strict(), ZE_RESULT_ERROR_GRAPH_UNJOINED_FORKS);
}

void endExp(CommandList *list, ze_graph_handle_t *handle, const void *next) {
    end(list, next, handle);
}

template <State from, State to> void switchCapture(Graph &graph) {
    require(graph.state == State::capturing || graph.state == State::paused,
            ZE_RESULT_ERROR_COMMAND_LIST_NOT_CAPTURING);
    require(graph.state == from);
    graph.state = to;
}

void pause(Graph &graph) { switchCapture<State::capturing, State::paused>(graph); }

void resume(Graph &graph) { switchCapture<State::paused, State::capturing>(graph); }

void getGraph(CommandList *list, ze_graph_handle_t *handle) {
    require(list && handle);
    *handle = requireCapture(*list)->handle();
}

void getPrimaryList(Graph *graph, ze_command_list_handle_t *list) {
    require(graph && list);
    *list = graph->branches.empty() ? nullptr : graph->branches[0].list;
}

void getId(Graph &graph, uint64_t &id) { id = graph.id; }

ze_result_t isCapturing(CommandList *list) {
    require(list);
    return liveCapture(*list) ? ZE_RESULT_QUERY_TRUE : ZE_RESULT_QUERY_FALSE;
}

ze_result_t isEmpty(Graph *graph) {
    require(graph);
    if (graph->hasOpenFork())
        return ZE_RESULT_ERROR_INVALID_GRAPH;
    return graph->nodes.empty() ? ZE_RESULT_QUERY_TRUE : ZE_RESULT_QUERY_FALSE;
}

ze_result_t expAnswer(ze_result_t answer) {
    return answer == ZE_RESULT_QUERY_TRUE    ? ZE_RESULT_QUERY_TRUE_EXP
           : answer == ZE_RESULT_QUERY_FALSE ? ZE_RESULT_QUERY_FALSE_EXP
                                             : ZE_RESULT_ERROR_INVALID_GRAPH_EXP;
}

ze_result_t isCapturingExp(CommandList *list) { return expAnswer(isCapturing(list)); }

ze_result_t isEmptyExp(Graph *graph) { return expAnswer(isEmpty(graph)); }

void setDestructionCallback(Graph *graph, void (*callback)(void *), void *data, const void *next) {
    require(graph && callback);
    requireSupport(!next);
    graph->onDestruction.push_back({callback, data});
}

void dump(Graph *graph, const char *path, const void *next) {
    require(graph && path);
    requireOnlyChained(next, {ZE_STRUCTURE_TYPE_RECORD_REPLAY_GRAPH_EXT_DUMP_DESC,
                              ZE_STRUCTURE_TYPE_RECORD_REPLAY_GRAPH_EXP_DUMP_DESC});
    // The two descriptors have one layout, and in both the odd modes are the simple ones.
    uint32_t mode = 0;
    if (next)
        std::memcpy(&mode, &static_cast<const ze_record_replay_graph_ext_dump_desc_t *>(next)->mode,
                    sizeof mode);
    std::ofstream file(path);
    file << graph->dot(mode % 2 == 0) << std::flush;
    require(file.good(), ZE_RESULT_ERROR_UNKNOWN);
}

void instantiate(Graph *graph, const void *next, ze_executable_graph_handle_t *handle) {
    require(graph && handle && !next && graph->state == State::ended);
    require(!graph->hasOpenFork(),
            config().strict() ? ZE_RESULT_ERROR_INVALID_GRAPH : ZE_RESULT_ERROR_INVALID_ARGUMENT);
    *handle = ExecutableGraph::create(*graph).handle();
}

void instantiateExp(Graph *graph, ze_executable_graph_handle_t *handle, const void *next) {
    instantiate(graph, next, handle);
}

void getSource(ExecutableGraph *executable, ze_graph_handle_t *handle) {
    require(executable && handle);
    *handle = executable->source->handle();
}

void destroyExecutable(ExecutableGraph *executable) {
    require(executable);
    ExecutableGraph::destroy(*executable);
}

// As in Intel's driver, this goes straight to the device even during a capture.
void append(CommandList *list, ExecutableGraph *executable, const void *next, Event *signal,
            uint32_t waitCount, ze_event_handle_t *waits) {
    require(list && executable && !next);
    requireSupport(list->stream != nullptr);
    list->submitBetween({signal, waitCount, waits}, [&] {
        if (!executable->empty)
            executable->source->replay(*list->stream);
    });
}

} // namespace

Entries graphEntries() {
    constexpr auto exp = extension::graphsExp, ext = extension::graphsExt;
    return {
        ENTRY_OF(exp, zeGraphCreateExp, createExp),
        ENTRY_OF(exp, zeGraphDestroyExp, destroy),
        ENTRY_OF(exp, zeCommandListBeginGraphCaptureExp, begin),
        ENTRY_OF(exp, zeCommandListBeginCaptureIntoGraphExp, beginInto),
        ENTRY_OF(exp, zeCommandListEndGraphCaptureExp, endExp),
        ENTRY_OF(exp, zeCommandListGetGraphExp, getGraph),
        ENTRY_OF(exp, zeCommandListIsGraphCaptureEnabledExp, isCapturingExp),
        ENTRY_OF(exp, zeGraphIsEmptyExp, isEmptyExp),
        ENTRY_OF(exp, zeGraphSetDestructionCallbackExp, setDestructionCallback),
        ENTRY_OF(exp, zeGraphDumpContentsExp, dump),
        ENTRY_OF(exp, zeCommandListInstantiateGraphExp, instantiateExp),
        ENTRY_OF(exp, zeExecutableGraphDestroyExp, destroyExecutable),
        ENTRY_OF(exp, zeCommandListAppendGraphExp, append),

        ENTRY_OF(ext, zeGraphCreateExt, create),
        ENTRY_OF(ext, zeGraphDestroyExt, destroy),
        ENTRY_OF(ext, zeCommandListBeginGraphCaptureExt, begin),
        ENTRY_OF(ext, zeCommandListBeginCaptureIntoGraphExt, beginInto),
        ENTRY_OF(ext, zeCommandListEndGraphCaptureExt, end),
        ENTRY_OF(ext, zeCommandListGetGraphExt, getGraph),
        ENTRY_OF(ext, zeCommandListIsGraphCaptureEnabledExt, isCapturing),
        ENTRY_OF(ext, zeGraphIsEmptyExt, isEmpty),
        ENTRY_OF(ext, zeGraphSetDestructionCallbackExt, setDestructionCallback),
        ENTRY_OF(ext, zeGraphDumpContentsExt, dump),
        ENTRY_OF(ext, zeGraphInstantiateExt, instantiate),
        ENTRY_OF(ext, zeExecutableGraphDestroyExt, destroyExecutable),
        ENTRY_OF(ext, zeCommandListAppendGraphExt, append),
        ENTRY_OF(ext, zeExecutableGraphGetSourceGraphExt, getSource),
        ENTRY_OF(ext, zeGraphGetPrimaryCommandListExt, getPrimaryList),
        ENTRY_OF(ext, zeGraphPauseCaptureExt, pause),
        ENTRY_OF(ext, zeGraphResumeCaptureExt, resume),
        ENTRY_OF(ext, zeGraphGetIdExt, getId),
    };
}

} // namespace device
