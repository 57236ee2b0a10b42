"""A frame with its line of source, and a backtrace with what is not the user's folded away."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from callproof.findings import Finding
from callproof.report.style import Span, counted, shortened
from callproof.symbols import Backtrace, Frame, Owner, adapter_frame, user_frame
from callproof.symbols.sources import source_line
from callproof.trace import Trace

_MAX_WIDTH = 200
_MAX_NAMED = 3


def frame_spans(frame: Frame) -> list[Span]:
    """Such as "main.cpp:12 in solve". A file below the current folder is named from there."""
    short = frame._replace(file=_from_here(frame.file), module=frame.module.rpartition("/")[2])
    return [Span(str(short), "faint" if frame.owner == Owner.PLATFORM else "")]


def site_lines(frame: Frame, lead: str = "at ") -> list[list[Span]]:
    """The frame, and below it its line of source if the file is at hand."""
    lines = [[Span(lead, "faint"), *frame_spans(frame)]]
    if text := shortened(source_line(frame), _MAX_WIDTH):
        lines.append([Span(" " * len(lead)), Span("| ", "faint"), Span(text, "strong")])
    return lines


def origin_lines(backtrace: Backtrace, whole: bool = False) -> list[list[Span]]:
    """What is said under a call: the adapter's function that made it, and the user's own line."""
    if whole:
        return list(backtrace_lines(backtrace, unfold=True))
    lines = site_lines(site) if (site := user_frame(backtrace)) else []
    if adapter := adapter_frame(backtrace):
        place = f" ({_from_here(adapter.place)})" if adapter.file else ""
        lines.insert(0, [Span(f"by the adapter's {adapter.function}{place}", "faint")])
    return lines


def sites_in_words(finding: Finding) -> Iterator[str]:
    """Such as "call 7 at main.cpp:12 in solve: `free(a, q);`", once for each place."""
    pairs = [(call, it) for call, it in zip(finding.calls, finding.sites, strict=True) if it]
    for call, site in sorted(
        {it.place: (call, it) for call, it in reversed(pairs)}.values(), key=pairs.index
    ):
        text = shortened(source_line(site), _MAX_WIDTH)
        yield f"call {call} at {site}" + (f": `{text}`" if text else "")


def backtraces_json(backtraces: Iterable[Backtrace]) -> dict[str, object]:
    """For some calls: each one's frames, and its first of the user's own with that line's text."""
    listed = list(backtraces)
    return {
        "sites": [site_json(user_frame(it)) for it in listed],
        "backtraces": [[frame.as_json() for frame in it] for it in listed],
    }


def with_origins(facts: object, trace: Trace) -> object:
    """JSON in which each object that has a `call` also has its `site` and its `backtrace`."""
    if isinstance(facts, list | tuple):
        return [with_origins(it, trace) for it in facts]
    if not isinstance(facts, dict):
        return facts
    inner = {key: with_origins(it, trace) for key, it in facts.items()}
    if facts.get("call") is None or "backtrace" in facts:
        return inner
    call = trace[facts["call"]]
    return inner | {
        "site": site_json(call.site),
        "backtrace": [it.as_json() for it in call.backtrace],
    }


def site_json(site: Frame | None) -> dict[str, object] | None:
    return None if site is None else site.as_json() | {"text": source_line(site) or None}


def backtrace_lines(backtrace: Backtrace, unfold: bool = False) -> Iterator[list[Span]]:
    """Innermost first. One line stands for each run of the platform's frames, unless `unfold`."""
    site = user_frame(backtrace)
    folds = site is not None and not unfold
    for folded, run in groupby(backtrace, lambda it: folds and it.owner == Owner.PLATFORM):
        if folded:
            yield [Span(_summary(list(run)), "faint")]
            continue
        for frame in run:
            yield from (
                site_lines(frame)
                if frame is site
                else [[Span("at ", "faint"), *frame_spans(frame)]]
            )


def _from_here(file: str) -> str:
    try:
        return file.removeprefix(f"{Path.cwd()}{os.sep}")
    except OSError:
        return file


def _summary(frames: list[Frame]) -> str:
    places = ((it.file or it.module).rpartition("/")[2].partition(".so")[0] for it in frames)
    names = list(dict.fromkeys(filter(None, places)))
    listed = ", ".join(names[:_MAX_NAMED]) + (" and others" if names[_MAX_NAMED:] else "")
    return f"... {counted(len(frames), 'frame')}" + (f" in {listed}" if listed else "")
