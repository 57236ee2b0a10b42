from pathlib import Path

import pytest

from callproof.api.kit import ze

pytestmark = pytest.mark.device(SCHEDULE="lazy")


def end(commands):
    return ze.zeCommandListEndGraphCaptureExt(commands)


def replay(gpu, graph):
    commands = gpu.in_order()
    ze.zeCommandListAppendGraphExt(commands, ze.zeGraphInstantiateExt(graph))
    gpu.finish(commands)


def forked(gpu):
    root, child, fork = gpu.in_order(), gpu.in_order(), gpu.counter_event()
    ze.zeCommandListBeginGraphCaptureExt(root)
    ze.zeCommandListAppendSignalEvent(root, fork)
    ze.zeCommandListAppendWaitOnEvents(child, [fork])
    return root, child, fork


@pytest.mark.parametrize("surface", ["Exp", "Ext"])
def test_a_forked_capture_runs_only_at_replay(gpu, surface):
    def call(name, *arguments, **named):
        if (name, surface) == ("GraphInstantiate", "Exp"):
            name = "CommandListInstantiateGraph"
        return getattr(ze, f"ze{name}{surface}")(*arguments, **named)

    root, child, data = gpu.in_order(), gpu.in_order(), gpu.array(1)
    add, fork, join, done = gpu.feature("add"), *(gpu.counter_event() for _ in range(3))
    call("CommandListBeginGraphCapture", root)
    gpu.launch(root, add, 1, data, 2, signal=fork)
    gpu.launch(child, gpu.feature("multiply"), 1, data, 10, waits=[fork], signal=join)
    gpu.launch(root, add, 1, data, 4, waits=[join])
    assert "QUERY_TRUE" in call("CommandListIsGraphCaptureEnabled", child)
    graph = call("CommandListEndGraphCapture", root, phGraph=True)
    assert "QUERY_FALSE" in call("CommandListIsGraphCaptureEnabled", child)
    assert call("GraphIsEmpty", graph).endswith("FALSE_EXP" if surface == "Exp" else "FALSE")
    gpu.finish(root, child)
    assert data.read() == [1]

    executable = call("GraphInstantiate", graph)
    call("GraphDestroy", graph)
    for expected in (34, 364):
        call("CommandListAppendGraph", root, executable, hSignalEvent=done)
        ze.zeEventHostSynchronize(done, gpu.FOREVER)
        assert data.read() == [expected]


def test_work_after_the_join_leaves_the_fork_open(gpu):
    for late_work in (False, True):
        root, child, _ = forked(gpu)
        graph, join = ze.zeCommandListGetGraphExt(child), gpu.counter_event()
        ze.zeCommandListAppendSignalEvent(child, join)
        ze.zeCommandListAppendWaitOnEvents(root, [join])
        ze.zeCommandListAppendBarrier(child)
        if not late_work:
            assert end(root) == graph
            continue
        gpu.fill(child, gpu.array(0), 1)
        with gpu.refuses("GRAPH_UNJOINED_FORKS"):
            end(root)
        with gpu.refuses("INVALID_GRAPH"):
            ze.zeGraphInstantiateExt(graph)


def test_what_a_capture_forbids(gpu):
    root, _, captured = forked(gpu)
    other, _, _ = forked(gpu)
    with gpu.refuses("GRAPH_CAPTURE_UNSUPPORTED"):
        gpu.finish(root)
    with gpu.refuses("GRAPH_CAPTURE_UNSUPPORTED"):
        ze.zeEventHostSynchronize(captured, 0)
    with gpu.refuses("GRAPH_CAPTURE_MERGE_ATTEMPT"):
        ze.zeCommandListAppendWaitOnEvents(other, [captured])
    with gpu.refuses("GRAPH_INTERNAL_EVENT"):
        ze.zeCommandListAppendSignalEvent(gpu.in_order(), captured)
    with gpu.refuses("INVALID_COMMAND_LIST_TYPE"):
        ze.zeCommandListAppendWaitOnEvents(gpu.regular_list(), [captured])
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeCommandListBeginGraphCaptureExt(root)
    with gpu.refuses("COMMAND_LIST_NOT_CAPTURING"):
        end(gpu.in_order())


@pytest.mark.device(API_VERSION="1.15")
def test_an_older_driver_checks_less(gpu):
    root, _, _ = forked(gpu)
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        gpu.finish(root)
    graph = end(root)
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeGraphInstantiateExt(graph)


def test_external_events_are_bound_at_each_replay(gpu):
    ready, done = (gpu.counter_event("IMMEDIATE", "EXTERNAL") for _ in range(2))
    commands, producer, source, target = gpu.in_order(), gpu.in_order(), gpu.array(0), gpu.array(0)
    ze.zeCommandListBeginGraphCaptureExt(commands)
    gpu.copy(commands, target, source, waits=[ready], signal=done)
    executable = ze.zeGraphInstantiateExt(end(commands))
    for value in (1, 2):
        gpu.fill(producer, source, value, signal=ready)
        ze.zeCommandListAppendGraphExt(commands, executable)
        ze.zeEventHostSynchronize(done, gpu.FOREVER)
        assert target.read() == [value]


def test_a_paused_capture_lets_work_through(gpu):
    commands, direct, captured = gpu.in_order(), gpu.array(0), gpu.array(0)
    graph = ze.zeGraphCreateExt(gpu.context)
    ze.zeCommandListBeginCaptureIntoGraphExt(commands, graph)
    ze.by_name("zeGraphPauseCaptureExt")(graph)
    gpu.fill(commands, direct, 1)
    gpu.finish(commands)
    ze.by_name("zeGraphResumeCaptureExt")(graph)
    gpu.fill(commands, captured, 2)
    assert (direct.read(), captured.read()) == ([1], [0])
    direct.write([0])
    replay(gpu, end(commands))
    assert (direct.read(), captured.read()) == ([0], [2])


def test_dump_and_destruction_callbacks(gpu, tmp_path):
    root, child, _ = forked(gpu)
    graph, calls, dump = ze.zeCommandListGetGraphExt(root), [], Path(tmp_path, "graph.dot")
    gpu.fill(child, gpu.array(0), 1)
    ze.zeGraphDumpContentsExt(graph, str(dump))
    assert all(it in dump.read_text() for it in ('n2 [label="fill', "n0 -> n1;", "n1 -> n2;"))
    for data in (1, 2):
        ze.zeGraphSetDestructionCallbackExt(graph, lambda data: calls.append(data), data)
    ze.zeGraphDestroyExt(graph)
    assert calls == [1, 2]
    gpu.finish(root, child)


def test_an_empty_graph_can_be_captured_into_again(gpu):
    first, second, data = gpu.in_order(), gpu.in_order(), gpu.array(0, 0)
    ze.zeCommandListBeginGraphCaptureExt(first)
    empty = ze.zeGraphInstantiateExt(graph := end(first))
    ze.zeCommandListBeginCaptureIntoGraphExt(second, graph)
    gpu.fill(first, data.part(0, 1), 1)
    gpu.fill(second, data.part(1, 1), 2)
    ze.zeCommandListAppendGraphExt(first, empty)
    gpu.finish(first)
    assert data.read() == [1, 0]
