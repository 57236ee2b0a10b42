"""A frame with its line of source, and a backtrace with what is not the user's folded away."""

import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from callproof.report.style import Span, counted, shortened
from callproof.symbols import Backtrace, Frame, Owner, user_frame
from callproof.symbols.sources import source_line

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
