"""Traces, verdicts and differences for people and programs: terminal, JSON, HTML, Perfetto.

`html` and `export.perfetto` load the order model, so their users import them.
"""

from callproof.report.export.jsonl import json_lines
from callproof.report.output import created
from callproof.report.run_header import (
    ending,
    introduction,
    last_polls,
    outermost_unfinished,
)
from callproof.report.selection import Filters, Selection, select_calls
from callproof.report.style import Look, printable, use_color
from callproof.report.text.device_totals import device_rows, device_totals
from callproof.report.text.difference import difference_json, render_difference
from callproof.report.text.explanation import Explainer
from callproof.report.text.listing import tree_lines
from callproof.report.text.spelling import Detail
from callproof.report.text.totals import function_totals, totals_table
from callproof.report.text.verdicts import at_fault, render_verdict, verdict_line, verdicts_json

__all__ = [
    "Detail",
    "Explainer",
    "Filters",
    "Look",
    "Selection",
    "at_fault",
    "created",
    "device_rows",
    "device_totals",
    "difference_json",
    "ending",
    "function_totals",
    "introduction",
    "json_lines",
    "last_polls",
    "outermost_unfinished",
    "printable",
    "render_difference",
    "render_verdict",
    "select_calls",
    "totals_table",
    "tree_lines",
    "use_color",
    "verdict_line",
    "verdicts_json",
]
