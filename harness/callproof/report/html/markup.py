"""Elements whose text is escaped unless it is known to be markup."""

import re
from collections.abc import Iterable
from html import escape

from callproof.report.style import Span, one_line, printable, shortened

_MAX_TEXT = 2000
_MAX_SPANS = 160
_NAME = re.compile(r"\b(?!ptr#)([a-z_]{1,40}#[0-9]+)")


class Markup(str):
    """A string that `tag` made."""

    __slots__ = ()


Children = str | Iterable["Children"] | None


def tag(selector: str, *content: Children, **attributes: object) -> Markup:
    """`tag("td.bad", text, data_id=3)` is `<td class="bad" data-id="3">text</td>`."""
    name, *classes = selector.split(".")
    attributes["class"] = " ".join(filter(None, classes)) or None
    spelt = "".join(
        f' {key.replace("_", "-")}="{escape(printable(str(value)))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{spelt}>{markup(content)}</{name}>")


def markup(content: Children) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(escape(printable(shortened(content, _MAX_TEXT)), quote=False))
    return Markup("".join(map(markup, content or ())))


def styled(spans: list[Span]) -> Markup:
    """A line's spans, with the objects in it made to be clicked."""
    if len(spans) > _MAX_SPANS:
        spans = [*spans[:_MAX_SPANS], Span(" ... the rest is left out", "faint")]
    return markup(_span(span) for span in spans)


def prose(text: str) -> Markup:
    """A message, with the objects that it names made to be clicked."""
    parts = _NAME.split(shortened(text, _MAX_TEXT))
    return markup(_span(Span(it, "object", it)) if n % 2 else it for n, it in enumerate(parts))


def _span(span: Span) -> str:
    text = one_line(span.text)
    if span.key:
        return tag("span.object", text, data_object=span.key, role="button", tabindex=0)
    return tag(f"span.{span.style}", text) if span.style else text
