"""The frame of every report, and the parts that they share."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from string import Template

from callproof.findings import Status
from callproof.report.html.markup import Children, Markup, markup, tag
from callproof.report.output import created
from callproof.report.text.verdicts import status_word
from callproof.trace import StackInfo

MAX_DETAIL_BYTES = 1_000_000
"""Once the failures or changes take this much, the rest are only counted."""


def write_page(
    path: Path, headline: str, status: Status, content: Children, left_out: Iterable[str]
) -> None:
    script = _asset("report.js")
    page = Template(_asset("page.html")).substitute(
        headline=markup(headline),
        status=status.value,
        content=markup(content),
        left_out=markup(tag("li", text) for text in left_out),
        style=_asset("report.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with created(path) as file:
        file.write(page)


def badge(status: Status) -> Markup:
    return tag(f"span.badge.{status.value}", status_word(status))


def facts(stack: StackInfo, label: str = "") -> Markup:
    """A stack's device and versions on one line."""
    items = (tag("span", tag("span.faint", f"{key} "), text) for key, text in stack.labels.items())
    return tag("p.facts", label and tag("b", label), items)


def mishaps(texts: Iterable[str]) -> list[Markup]:
    return [tag("p.mishap", text) for text in texts]


def table(headings: Iterable[str], rows: Iterable[Children]) -> Markup:
    head = tag("thead", tag("tr", (tag("th", heading) for heading in headings)))
    return tag("div.card", tag("table.grid", head, tag("tbody", rows)))


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
