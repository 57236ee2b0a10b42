"""`show` works a block at a time: it says the same however a trace is cut, and reads little."""

import gc
import io
import re
import weakref
from itertools import takewhile

import pytest

from callproof import report
from callproof.objects import Allocations, Objects, lifetimes
from callproof.report import naming
from callproof.report.text import folding
from callproof.trace import Trace, driver_info
from callproof.trace.encoding import Decoding


@pytest.fixture
def short_sighted(monkeypatch):
    """Names are read from as little of the trace as may be."""
    monkeypatch.setattr(naming, "_READ_AHEAD", 1)
    monkeypatch.setattr(lifetimes, "_READ_AHEAD", 1)


@pytest.fixture(scope="module")
def long_loop(cut, program, tmp_path_factory):
    return cut(program("event_loop.py"), tmp_path_factory.mktemp("cut") / "t.cptrace", 64)


@pytest.fixture
def decoded(monkeypatch, short_sighted):
    """The first id of each block that something is decoded from."""
    firsts, part = set(), Decoding.part
    monkeypatch.setattr(
        Decoding, "part", lambda it, block, name: firsts.add(block.first) or part(it, block, name)
    )
    monkeypatch.setattr(folding, "LOOKAHEAD", 200)
    monkeypatch.setattr(driver_info, "_FIRST_BATCHES", 4)
    monkeypatch.setattr(driver_info, "_LAST_CALLS", 0)
    return firsts


def listing(trace, **filters):
    trace = Trace.open(trace.path)
    selection = report.select_calls(trace, report.Filters(**filters))
    return report.tree_lines(trace, selection, report.Look.of(io.StringIO()))


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("two_queues.py", ["--region loop --api ze", "--object event#1", "--object mem#9"]),
        ("threads.py", ["--thread t2", "--where zeCommandListAppend*", "--no-fold"]),
        ("regions.py", ["--where zeEventQueryStatus", "--region late --json"]),
        ("hang.py", ["--where *Synchronize"]),
    ],
)
def test_small_blocks_change_nothing(cut, callproof, program, request, tmp_path, name, forms):
    whole = request.getfixturevalue("hang") if name == "hang.py" else program(name)
    middle = len(whole) // 2
    seconds = (whole.start[middle] - whole.start[0]) / 1e9
    forms = [
        *("", "--summary --json", "--failed", *forms),
        *(f"--calls {middle}:{middle + 9}", "--calls 0", f"--since {seconds}"),
        f"--until {seconds} --summary --json",
    ]
    expected = [callproof("show", whole, *it.split()) for it in forms]
    request.getfixturevalue("short_sighted")
    small = cut(whole, tmp_path / "t.cptrace", 23)
    assert len(list(small.blocks(range(len(small))))) > 3
    assert [callproof("show", small, *it.split()) for it in forms] == expected


def test_what_precedes_a_loop_is_written_before_its_end_is_read(long_loop, decoded):
    lines = listing(long_loop)
    assert any("urEventRelease(event#" in line for line in lines)
    assert max(decoded) < len(long_loop) / 2
    assert sum("more rounds of this loop" in line for line in lines) == 1


def test_the_blocks_of_a_steady_loop_are_not_all_decoded(cut, two_queues, tmp_path, decoded):
    expected = list(listing(two_queues))
    small = cut(two_queues, tmp_path / "t.cptrace", 23)
    lines = listing(small)
    assert list(takewhile(lambda it: "== region loop begins" not in it, lines))
    decoded.clear()
    folded = next(it for it in lines if "more rounds" in it)
    assert folded in expected
    first, last = map(int, re.search(r"calls (\d+):(\d+)", folded).groups())
    blocks = [it.start for it in small.blocks(range(first, last))]
    assert len(decoded.intersection(blocks)) < len(blocks) / 2


def test_a_fold_counts_the_polls_that_were_not_stored(cut, callproof, program, tmp_path):
    whole = program("long_polls.py")
    assert len(whole.repeats) > 3
    for trace in whole, cut(whole, tmp_path / "t.cptrace", 100):
        first, last = trace.named("zeEventQueryStatus")[[1, -2]]
        count = sum(1 + trace[call].repeats for call in range(first, last + 1))
        assert f"... {count:,} more zeEventQueryStatus" in callproof("show", trace)


def test_the_first_lines_do_not_wait_for_later_counted_polls(cut, program, tmp_path, decoded):
    small = cut(program("long_polls.py"), tmp_path / "t.cptrace", 100)
    decoded.clear()
    assert any("zeEventQueryStatus" in line for line in listing(small))
    assert max(decoded) < len(small) / 2


def test_the_header_of_a_healthy_run_has_no_failure_and_reads_no_polls(long_loop, decoded):
    assert any(call.failed for call in long_loop)
    assert sum(call.result == "ZE_RESULT_NOT_READY" for call in long_loop) > 100
    decoded.clear()
    assert list(takewhile(bool, listing(long_loop)))[2].endswith("of 1 process")
    assert max(decoded) < len(long_loop) / 2


def test_a_part_has_the_names_of_the_whole_and_reads_no_further(callproof, long_loop, decoded):
    def calls(lines):
        return {re.sub(r"ptr#\d+", "", it) for it in lines if "event#" in it}

    first = len(long_loop) // 8
    part = calls(listing(long_loop, ids=range(first, first + 20)))
    assert max(decoded) < len(long_loop) * 3 / 4
    assert len(part) > 5
    assert part <= calls(callproof("show", long_loop, "--no-fold").splitlines())


def test_a_reader_gets_each_line_at_once(callproof, two_queues, monkeypatch):
    class Pipe(io.StringIO):
        flushed = 0

        def seekable(self):
            return False

        def flush(self):
            self.flushed = self.tell()

    def tree_lines(*_, **__):
        yield "first"
        assert pipe.flushed == len("first\n")

    monkeypatch.setattr("sys.stdout", pipe := Pipe())
    monkeypatch.setattr(report, "tree_lines", tree_lines)
    callproof("show", two_queues)


def test_objects_that_nobody_holds_are_let_go(long_loop):
    events = Objects.of(long_loop).by_type["ur_event_handle_t"]
    held, dropped = events.made(0), weakref.ref(events.made(1))
    gc.collect()
    assert dropped() is None
    assert events.made(0) is held


def test_an_allocation_is_the_same_however_it_is_looked_up(long_loop):
    space = Allocations.of(long_loop).runtime
    each = [space[number] for number in range(len(space.sizes))]
    assert len(set(each)) == len(each) > 1
    assert list(space.in_order(long_loop.process.item(0))) == each
