"""What `callproof why` says of a run that hung, crashed or lost its device."""

from callproof.report.diagnosis import diagnose
from callproof.report.html.markup import Markup, prose, tag
from callproof.report.style import Look, shortened
from callproof.report.text.diagnosis import diagnosis_lines
from callproof.trace import Trace

_MAX_LINES, _MAX_WIDTH = 200, 400


def explanation(trace: Trace) -> Markup:
    lines = diagnosis_lines(diagnose(trace), Look())
    if lines[_MAX_LINES:]:
        lines[_MAX_LINES:] = ["... `callproof why` has the rest"]
    return tag(
        "details.card.scope",
        tag("summary", tag("b", "What went wrong"), tag("span.faint", trace.path.name)),
        tag("pre.why", (prose(f"{shortened(it, _MAX_WIDTH)}\n") for it in lines)),
        open="",
    )
