"""What happens before what, on the host and on the device, worked out from the trace alone.

`replay` feeds calls to `level_zero` and `opencl`, which turn them into the steps of `entities`.
`scheduler` matches waits with signals, `precedence` compares steps, and `promises` holds what UR
owes on top of them.
"""

from callproof.order.accesses import Access, sides
from callproof.order.answers import Command, Explanation, Ordering, Relation, Wait
from callproof.order.entities import (
    WORK,
    Capture,
    CommandKind,
    CommandList,
    Event,
    Handling,
    Intrusion,
    Operation,
    Period,
    Step,
    Verb,
)
from callproof.order.explanation import explain, fate
from callproof.order.listing import commands
from callproof.order.model import Order, collector_paused, shapes_order
from callproof.order.relations import relation
from callproof.order.scheduler import coming_signals, held_up, lacking, obstacles
from callproof.order.ur_dependencies import UrOperation
from callproof.order.vector_clock import precedes, unfinished

__all__ = [
    "WORK",
    "Access",
    "Capture",
    "Command",
    "CommandKind",
    "CommandList",
    "Event",
    "Explanation",
    "Handling",
    "Intrusion",
    "Operation",
    "Order",
    "Ordering",
    "Period",
    "Relation",
    "Step",
    "UrOperation",
    "Verb",
    "Wait",
    "collector_paused",
    "coming_signals",
    "commands",
    "explain",
    "fate",
    "held_up",
    "lacking",
    "obstacles",
    "precedes",
    "relation",
    "shapes_order",
    "sides",
    "unfinished",
]
