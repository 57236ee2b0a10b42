"""Traces, verdicts and differences for people and programs: terminal, JSON, HTML, Perfetto."""

from importlib import import_module
from typing import TYPE_CHECKING

from callproof.report.export.jsonl import json_lines
from callproof.report.output import created
from callproof.report.run_header import (
    ending,
    introduction,
    last_polls,
    omissions,
    outermost_unfinished,
    stack_line,
)
from callproof.report.selection import Filters, Selection, select_calls
from callproof.report.style import Look, printable, use_color
from callproof.report.text.difference import difference_json, render_difference
from callproof.report.text.explanation import Explainer
from callproof.report.text.listing import tree_lines
from callproof.report.text.spelling import Detail
from callproof.report.text.totals import function_totals, totals_table
from callproof.report.text.verdicts import render_verdict, verdict_line, verdicts_json

if TYPE_CHECKING:
    from callproof.report.export.perfetto import write_perfetto
    from callproof.report.html import write_difference_html, write_html
    from callproof.report.text.results import merge_rules, results_table
else:
    # These bring in the order model, which `show` should not have to wait for.
    _DEFERRED = {
        "merge_rules": "text.results",
        "results_table": "text.results",
        "write_difference_html": "html",
        "write_html": "html",
        "write_perfetto": "export.perfetto",
    }

    def __getattr__(name):
        if name not in _DEFERRED:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_DEFERRED[name]}"), name)


__all__ = [
    "Detail",
    "Explainer",
    "Filters",
    "Look",
    "Selection",
    "created",
    "difference_json",
    "ending",
    "function_totals",
    "introduction",
    "json_lines",
    "last_polls",
    "merge_rules",
    "omissions",
    "outermost_unfinished",
    "printable",
    "render_difference",
    "render_verdict",
    "results_table",
    "select_calls",
    "stack_line",
    "totals_table",
    "tree_lines",
    "use_color",
    "verdict_line",
    "verdicts_json",
    "write_difference_html",
    "write_html",
    "write_perfetto",
]
