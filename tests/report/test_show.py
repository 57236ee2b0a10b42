import json
import os
import pty
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest

CALL = re.compile(r"^(.) +(\d+) +(?:t\d+ +)?\d+\.\d{6} +(?:[\d.]+ \w+)? +(\w+)\(", re.MULTILINE)
KEYS = ["id", "parent", "pid", "tid", "api", "name", "args", "result", "start_ns", "end_ns"]


def names(listing, mark=None):
    return [name for found, _, name in CALL.findall(listing) if mark in (None, found)]


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def on_terminal(trace, **env):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "callproof", "show", trace.path]
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "120"} | env
    with subprocess.Popen(command, stdout=theirs, env=env):
        os.close(theirs)
        output = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(65536):
                output += chunk
    return output.decode()


def test_driver_calls_stand_under_their_ur_call_with_names_for_objects(callproof, two_queues):
    listing = callproof("show", two_queues)
    copy = re.search(
        r"s  urEnqueueUSMMemcpy\(queue#2, blocking=false, pDst=(mem#\d+)\+64, pSrc=mem#\d+, "
        r"size=32, phEventWaitList=\[event#1\]\) -> phEvent=event#\d+\n",
        listing,
    )
    assert f"s    zeCommandListAppendMemoryCopy(list#2, dstptr={copy[1]}+64, " in listing
    assert "ZE_COMMAND_QUEUE_FLAG_IN_ORDER" in listing
    assert "device soft (simulated" in listing
    assert not re.search(r"0x[0-9a-f]{5}", listing)
    assert "\x1b" not in listing


def test_verbose_adds_what_is_implied_and_raw_gives_addresses(callproof, two_queues):
    copy = ("show", two_queues, "--where", "urEnqueueUSMMemcpy")
    assert "numEventsInWaitList" not in callproof(*copy)
    assert "(hQueue=queue#2, " in callproof(*copy, "-v")
    assert "numEventsInWaitList=0, phEventWaitList=null" in callproof(*copy, "-v")
    queue = two_queues[two_queues.named("urEnqueueUSMMemcpy")[0]].args["hQueue"]
    assert f"(hQueue={queue:#x}, " in callproof(*copy, "--raw")


def test_a_loop_shows_its_first_and_last_round_within_its_region(callproof, two_queues):
    listing = callproof("show", two_queues)
    loop = listing.partition("== region loop begins")[2].partition("== region loop ends")[0]
    assert [it for it in names(loop) if it[:2] == "ur"] == ["urEnqueueUSMFill", "urQueueFinish"] * 2
    assert "pPattern=<c7000000>" in loop
    folded = re.search(r"198 more rounds of this loop \(calls (\d+:\d+)", loop)
    unfolded = callproof("show", two_queues, "--calls", folded[1], "--no-fold")
    assert Counter(names(unfolded))["urQueueFinish"] == 198


def test_the_edges_of_regions_pair_up_around_folds(callproof, program):
    listing = callproof("show", program("regions.py"))
    assert ", ".join(re.findall(r"\w+ begins|\w+ ends|\d+ more", listing)) == (
        "round begins, round ends, round begins, 8 more, round ends, round begins, round ends, "
        "18 more, late begins, late ends"
    )


def test_without_folding_every_call_is_listed_once(callproof, two_queues):
    assert names(callproof("show", two_queues, "--no-fold")) == [it.name for it in two_queues]


def test_a_fold_names_what_only_its_hidden_rounds_call(callproof, program):
    trace = program("batches.py")
    submissions = len(trace.named("zeCommandListImmediateAppendCommandListsExp"))
    listing = callproof("show", trace, "--region", "fills")
    assert re.search(r"298 more urEnqueueUSMFill .* also .*\b2 zeCommandListClose", listing)
    assert submissions == 3  # two in the loop, and the finish


def test_threads_that_take_turns_are_folded_one_by_one(callproof, program):
    trace = program("threads.py")
    listing = callproof("show", trace)
    assert sorted(re.findall(r"(t\d) +\.\.\. 28 more rounds", listing)) == ["t2", "t3"]
    one = objects(callproof("show", trace, "--json", "--thread", "t2"))
    assert {call["tid"] for call in one} == {trace.threads[1].tid}
    assert one == objects(callproof("show", trace, "--json", "--thread", trace.threads[1].tid))


def test_dpnp_folds_although_its_cleanup_varies(callproof, recorded, dpnp_python):
    script = "import dpnp\nx = dpnp.ones(9, dtype='f4')\nfor _ in range(300): x = x + 1"
    trace = recorded([dpnp_python, "-c", script]).trace
    listing = callproof("show", trace)
    assert len(names(listing)) < len(trace) / 10
    assert re.search(r'Launch\w*\(queue#\d+, kernel#\d+ "add_\w+<float, ', listing)


def test_polls_are_folded_and_an_unfinished_call_is_plain(callproof, hang):
    listing = callproof("show", hang)
    assert "... 48 more zeEventQueryStatus" in listing
    assert f"did not return: call {len(hang) - 1}, zeEventHostSynchronize" in listing[:600]
    assert "zeEventHostSynchronize(event#2, timeout=UINT64_MAX) -> DID NOT RETURN" in listing
    assert names(callproof("show", hang, "--where", "*Synchronize")) == ["zeEventHostSynchronize"]
    last = objects(callproof("show", hang, "--json"))[-1]
    assert (last["result"], last["end_ns"]) == (None, None)


def test_what_a_trace_lacks_is_said(callproof, program, two_queues, tmp_path):
    assert "recorded with --only ur" in callproof("show", program("threads.py", only=("ur",)))
    cut = tmp_path / "cut.cptrace"
    cut.write_bytes(two_queues.path.read_bytes()[:-20])
    assert "cut off or damaged" in callproof("show", cut)
    assert "cut off or damaged" in callproof("show", cut, "--json")


def test_a_gap_stands_where_it_begins(callproof, program):
    trace = program("two_queues.py", max_size=65536)
    lines = callproof("show", trace, "--no-fold").splitlines()
    gap = next(index for index, line in enumerate(lines) if "!! nothing is known" in line)
    assert len(names("\n".join(lines[:gap]))) == len(trace) > 0
    assert not any("DID NOT RETURN" in line for line in lines)


def test_where_marks_its_matches_among_the_calls_around_them(callproof, two_queues):
    pattern = "{call: zeCommandListAppendMemoryCopy, args: {waits: {len: 1}}}"
    listing = callproof("show", two_queues, "--where", pattern)
    assert names(listing) == ["urEnqueueUSMMemcpy", "zeCommandListAppendMemoryCopy"]
    assert names(listing, "*") == ["zeCommandListAppendMemoryCopy"]
    assert "no call matches" in callproof("show", two_queues, "--where", "clFinish")


def test_the_header_counts_a_failed_allocation_and_no_refused_probe(callproof, two_queues):
    failed = [it for it in two_queues if it.failed]
    allocations = [it for it in failed if "Alloc" in it.name]
    assert len(failed) > len(allocations) > 0
    assert callproof("show", two_queues).splitlines()[2].endswith(f", {len(allocations)} failed")


def test_filters_narrow_each_other(callproof, two_queues):
    def picked(*filters):
        return objects(callproof("show", two_queues, "--json", *filters))

    assert {call["api"] for call in picked("--api", "ze")} == {"ze"}
    assert len(picked("--api", "ze,ur")) == len(two_queues)
    assert len(picked("--region", "loop", "--api", "ur")) == 400
    assert [it["name"] for it in picked("--failed", "--api", "ur")] == ["urUSMDeviceAlloc"]
    wait = two_queues[two_queues.named("urEventWait")[0]]
    since, until = ((it - two_queues.start[0]) / 1e9 for it in (wait.start + 1, wait.end - 1))
    assert [it["id"] for it in picked("--since", since, "--until", until, "--api", "ur")] == [
        wait.id
    ]


def test_a_ur_event_lives_in_both_layers(callproof, two_queues):
    listing = callproof("show", two_queues, "--object", "event#1")
    assert names(listing, "*") == [
        "urEnqueueUSMFill",
        "urEnqueueUSMMemcpy",
        "zeCommandListAppendMemoryCopy",
        "urEventRelease",
        "zeEventDestroy",
    ]
    assert "zeCommandListAppendMemoryFill" in names(listing)


def test_an_allocation_is_followed_through_offsets(callproof, two_queues):
    copy = objects(callproof("show", two_queues, "--json", "--where", "urEnqueueUSMMemcpy"))[0]
    life = names(callproof("show", two_queues, "--object", copy["args"]["pDst"]), "*")
    assert [name for name in life if name[:2] == "ur"] == [
        "urUSMSharedAlloc",
        "urEnqueueUSMMemcpy",
        "urEnqueueUSMMemcpy",
        "urUSMFree",
    ]
    assert life.count("zeCommandListAppendMemoryCopy") == 2


def test_json_has_the_documented_shape(callproof, two_queues):
    calls = objects(callproof("show", two_queues, "--json"))
    assert [call["id"] for call in calls] == list(range(len(two_queues)))
    assert all(list(call) == KEYS for call in calls)
    fill = next(call for call in calls if call["name"] == "zeCommandListAppendMemoryFill")
    assert calls[fill["parent"]]["args"] == {
        "hQueue": "queue#1",
        "pMem": fill["args"]["ptr"],
        "patternSize": 4,
        "pPattern": "07000000",
        "size": 256,
        "numEventsInWaitList": 0,
        "phEventWaitList": None,
        "phEvent": "event#1",
    }
    assert (fill["result"], fill["end_ns"]) == ("ZE_RESULT_SUCCESS", two_queues[fill["id"]].end)


def test_summary_counts_and_times_each_function(callproof, two_queues):
    totals = {
        it["name"]: it for it in objects(callproof("show", two_queues, "--summary", "--json"))
    }
    assert {name: it["calls"] for name, it in totals.items()} == Counter(
        it.name for it in two_queues
    )
    finishes = [call for call in two_queues if call.name == "urQueueFinish"]
    inside = [call for call in two_queues if call.parent in {it.id for it in finishes}]
    took, nested = ([it.end - it.start for it in calls] for calls in (finishes, inside))
    finish = totals["urQueueFinish"]
    assert (finish["total_ns"], finish["max_ns"]) == (sum(took), max(took))
    assert finish["self_ns"] == sum(took) - sum(nested)
    assert re.search(
        r"^ +1 +1 .* urUSMDeviceAlloc$", callproof("show", two_queues, "--summary"), re.M
    )


@pytest.mark.parametrize("form", [(), ("--summary",), ("--json",)])
def test_a_trace_without_calls(callproof, recorded, form):
    output = callproof("show", recorded(["true"]).trace, *form)
    assert output == "" if "--json" in form else "0 calls" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--object", "event#9999"], "no object 'event#9999'"),
        (["--object", "event#" + "9" * 5000], "no object"),
        (["--object", "mem#0"], "no object"),
        (["--object", "ptr#1"], "--raw"),
        (["--region", "lop"], "It has 'loop'"),
        (["--thread", "t9"], "no thread t9"),
        (["--where", "urQueueFinsh"], "urQueueFinish"),
        (["--api", "cuda"], "not ur, ze or cl"),
        (["--calls", "9:3"], "400:450"),
        (["--since", "nan"], "number of seconds"),
    ],
)
def test_a_bad_filter_is_refused(callproof, two_queues, words, message):
    assert message in callproof("show", two_queues, *words, status=2)


def test_a_terminal_gets_colour_unless_refused_and_lines_that_fit(two_queues):
    assert "\x1b[36mqueue#1\x1b[0m" in on_terminal(two_queues)
    plain = on_terminal(two_queues, NO_COLOR="1")
    assert "\x1b" not in plain
    assert max(map(len, plain.splitlines()[2:])) <= 120


def test_a_closed_pipe_ends_it_quietly(two_queues):
    command = [sys.executable, "-m", "callproof", "show", two_queues.path, "--no-fold", "-v"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as show:
        show.stdout.readline()
        show.stdout.close()
        assert b"Error" not in show.stderr.read()
    assert show.returncode == 141


def test_a_workloads_text_cannot_steer_the_terminal(callproof, program):
    listing = callproof("show", program("odd_text.py"), "-v")
    assert r"document.title=1>\x1b[2J\n\xff\u202e" in listing
    assert r"== region <b>\x1b]0;title\x07 begins" in listing
    assert listing.replace("\n", "").isprintable()
