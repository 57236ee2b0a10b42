"""Where a call was made, which opens into its whole backtrace."""

from callproof.report.html.markup import Markup, styled, tag
from callproof.report.text.backtrace import backtrace_lines, origin_lines
from callproof.symbols import Backtrace

_MAX_LINES = 60


def origin(backtrace: Backtrace) -> Markup | None:
    if not backtrace:
        return None
    summary = [tag("span", styled(it)) for it in origin_lines(backtrace)]
    lines = [tag("span", styled(it)) for it in backtrace_lines(backtrace, unfold=True)]
    if rest := lines[_MAX_LINES:]:
        lines[_MAX_LINES:] = [tag("span.faint", f"... and {len(rest)} more that --json lists")]
    return tag("details.origin", tag("summary", summary or "backtrace"), lines)
