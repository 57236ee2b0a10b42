"""A picture of the command lists, and the events between them, around some evidence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from callproof import order
from callproof.api.semantics import Trait
from callproof.findings import Evidence
from callproof.report.html.markup import Markup, tag
from callproof.report.naming import Names
from callproof.report.style import counted, shortened
from callproof.trace import Handle, Trace

_MAX_BOXES = 10
_MAX_WAITS = 4
_LABELS, _GAP, _ROW, _HEIGHT, _TOP = 76, 26, 78, 38, 8
_LETTER, _MIN_WIDTH, _MAX_LETTERS = 6.8, 92, 32
_HOST = "host"
_VERBOSE = re.compile(r"^(zex?CommandList(Append)?|zex?|clEnqueue|cl|ur)|(Exp|Ext|INTEL)$")


@dataclass
class _DrawnCall:
    """A command, or a call of the host that bears on the commands."""

    call: int
    cmdlist: tuple[int, str]
    label: str
    command: order.Command | None = None
    waits: tuple[order.Wait, ...] = ()
    submits: tuple[str, ...] = ()
    x: float = 0
    y: float = 0

    @property
    def is_unsubmitted(self) -> bool:
        return bool(self.command and self.command.certain and self.command.submitted is None)

    @property
    def width(self) -> float:
        return max(_MIN_WIDTH, round(len(self.label) * _LETTER) + 18)


def list_diagram(trace: Trace, calls: Sequence[int], evidence: Sequence[Evidence]) -> Markup | None:
    """The commands among `calls` and those that they wait for. None if there are none."""
    marked = [item.call for item in evidence]
    found = _boxes(trace, calls, marked)
    if not any(box.cmdlist[1] != _HOST for box in found.values()):
        return None
    boxes = {call: found[call] for call in sorted(_most_telling(found, marked))}
    cmdlists = list(dict.fromkeys(box.cmdlist for box in boxes.values()))
    right = float(_LABELS)
    for box in boxes.values():
        box.x, box.y = right + _GAP, _TOP + cmdlists.index(box.cmdlist) * _ROW + 24
        right = box.x + box.width

    width, height = right + _GAP, _TOP + len(cmdlists) * _ROW
    picture = tag(
        "svg",
        (_row(trace, cmdlist, row, width) for row, cmdlist in enumerate(cmdlists)),
        (arrow for box in boxes.values() for arrow in _waits(box, boxes)),
        _submissions(boxes),
        (_drawn(trace, box, marked) for box in boxes.values()),
        viewBox=f"0 0 {width:g} {height}",
        style=f"max-width:{width:g}px;min-width:{width * 0.7:.0f}px",
        role="img",
        aria_label="command lists and event dependencies",
    )
    remark = "in the order of the host's calls"
    if any(box.is_unsubmitted for box in boxes.values()):
        remark += "; a dashed command was captured or never submitted"
    if len(found) > len(boxes):
        remark += f"; {counted(len(found) - len(boxes), 'more call')} left out"
    return tag("div.lists", tag("h4", "Lists and events", tag("small", remark)), picture)


def _boxes(trace: Trace, calls: Sequence[int], marked: Sequence[int]) -> dict[int, _DrawnCall]:
    boxes = {
        it.call: _DrawnCall(it.call, (it.process, it.cmdlist), _label(trace, it.call), it, it.waits)
        for it in order.commands_around(trace, calls)
    }
    wanted = {*marked, *(call for box in boxes.values() for call in _signallers(box))}
    names = Names(trace)
    for call in map(trace.__getitem__, sorted({*calls, *wanted} - boxes.keys())):
        if call.api == "ur" or not call.function.params:
            continue
        subject = call.inputs[call.function.params[0].name]
        name = names.handle(call, subject).text if isinstance(subject, Handle) else ""
        on_list, row = name.startswith("list#"), call.function.semantics
        if call.id in wanted or (on_list and not row.has(Trait.QUERY)):
            cmdlist = (call.process, name if on_list else _HOST)
            box = boxes[call.id] = _DrawnCall(call.id, cmdlist, _label(trace, call.id))
            if name.startswith("event#") and row.asks_for_completion:
                box.waits = _host_wait(name, call.id, boxes)
    for box in boxes.values():
        call = trace[box.call]
        if isinstance(lists := call.args.get(call.function.uses.get("lists", "")), list):
            box.submits = tuple(
                names.handle(call, it).text for it in lists if isinstance(it, Handle)
            )
    return boxes


def _host_wait(event: str, call: int, boxes: dict[int, _DrawnCall]) -> tuple[order.Wait, ...]:
    """Drawn only if the picture has a command that signals the event."""
    signallers = [
        box.call
        for box in boxes.values()
        if box.command and box.command.signals == event and box.command.completed in (None, call)
    ]
    return (order.Wait(event, max(signallers)),) if signallers else ()


def _signallers(box: _DrawnCall) -> list[int]:
    return [wait.signaller for wait in box.waits[:_MAX_WAITS] if wait.signaller is not None]


def _most_telling(boxes: dict[int, _DrawnCall], marked: Sequence[int]) -> list[int]:
    """The evidence, then what it waits for, then whatever is nearest to the call to blame."""
    evidence = [call for call in marked if call in boxes]
    awaited = [other for call in evidence for other in _signallers(boxes[call]) if other in boxes]
    nearest = sorted(boxes, key=lambda call: abs(call - marked[0]))
    return list(dict.fromkeys([*evidence, *awaited, *nearest]))[:_MAX_BOXES]


def _label(trace: Trace, call: int) -> str:
    kernel = Names(trace).kernel(trace[call])
    return shortened(kernel or _VERBOSE.sub("", trace[call].name), _MAX_LETTERS)


def _row(trace: Trace, cmdlist: tuple[int, str], row: int, width: float) -> Markup:
    process, name = cmdlist
    middle = _TOP + row * _ROW + 24 + _HEIGHT / 2
    key = None if name == _HOST else name
    return tag(
        "g.cmdlist",
        tag("title", f"process {trace.processes[process].pid}"),
        tag("line", x1=_LABELS, x2=width, y1=middle, y2=middle),
        tag("text.object" if key else "text", name, x=4, y=middle + 4, data_object=key),
    )


def _drawn(trace: Trace, box: _DrawnCall, marked: Sequence[int]) -> Markup:
    role = "blamed" if box.call == marked[0] else "evidence" if box.call in marked else ""
    held = "unsubmitted" if box.is_unsubmitted else ""
    centre = box.x + box.width / 2
    signal = None
    if box.command and box.command.signals:
        signal = _event(box.command.signals, "signals ", centre, box.y + _HEIGHT + 13)
    return tag(
        f"g.box.{role}.{held}",
        tag("title", trace.functions[trace.function[box.call]].name),
        tag("rect", x=box.x, y=box.y, width=box.width, height=_HEIGHT, rx=6 if box.command else 19),
        tag("text", box.label, x=centre, y=box.y + 16),
        tag("text.faint", f"call {box.call}", x=centre, y=box.y + 30),
        signal,
        data_call=box.call,
    )


def _waits(box: _DrawnCall, boxes: dict[int, _DrawnCall]) -> Iterator[Markup]:
    waits = box.waits
    if not waits:
        return
    certain = not box.command or box.command.certain
    missing = [wait for wait in waits if wait.signaller is None and certain]
    named = (missing or waits)[0]
    more = f" +{len(waits) - 1}" if len(waits) > 1 else ""
    lead = "no signal: " if missing else "waits "
    label = _event(named.event, lead, box.x + box.width / 2, box.y - 6, more)
    yield tag("g.box.missing" if missing else "g.box", label)
    for wait in waits:
        if wait.signaller is not None and (source := boxes.get(wait.signaller)):
            yield _arrow("signals", source, box, wait.event)


def _submissions(boxes: dict[int, _DrawnCall]) -> Iterator[Markup]:
    """An arrow from the last box of each list to the call that submits the list."""
    last: dict[str, _DrawnCall] = {}
    for box in boxes.values():
        yield from (_arrow("submits", last[it], box, it) for it in box.submits if it in last)
        last[box.cmdlist[1]] = box


def _event(event: str, lead: str, x: float, y: float, more: str = "") -> Markup:
    name = tag("tspan.object", event, data_object=event)
    return tag("text.event", lead, name, more, x=x, y=y)


def _arrow(kind: str, source: _DrawnCall, target: _DrawnCall, key: str) -> Markup:
    """From the right of one box to the left of another, by way of the space between rows."""
    x1, y1 = source.x + source.width, source.y + _HEIGHT / 2
    x2, y2 = target.x, target.y + _HEIGHT / 2
    turn1, turn2 = x1 + _GAP / 3, x2 - _GAP / 2
    channel = target.y - 20 if source.y <= target.y else target.y + _HEIGHT + 19
    route = f"H{turn1:g}V{channel:g}H{turn2:g}" if abs(x2 - x1) > _GAP else f"H{turn2:g}"
    path = f"M{x1:g} {y1:g}{route}V{y2:g}H{x2:g}m-6 -4l6 4l-6 4"
    return tag(f"path.arrow.{kind}", d=path, data_object=key)
