"""What happens before what, on the host and on the device, worked out from the trace alone.

`interpreter` feeds calls to `level_zero` and `opencl`, which make the steps of `entities`.
`scheduler` matches waits with signals, `vector_clock` compares steps, and `ur_dependencies` holds
what UR owes on top of them. `model` runs them in one pass, and `forgetting` keeps its memory flat.
docs/internals.md works through an example.
"""

from callproof.api.semantics import CommandKind
from callproof.order.accesses import Access, Examine, Overlap
from callproof.order.answers import Command, Explanation, Ordering, Relation, Wait
from callproof.order.assumptions import behind
from callproof.order.entities import (
    Capture,
    Chain,
    CommandList,
    Event,
    Handling,
    Intrusion,
    MemoryValue,
    Operation,
    Period,
    Step,
    Timeout,
    Verb,
)
from callproof.order.explanation import explain, explanations, fate
from callproof.order.flushes import Unflushed
from callproof.order.interpreter import asks, chained, integer, owners
from callproof.order.kernel_tracker import Undeclared
from callproof.order.launches import LaunchCache, Shortfall
from callproof.order.listing import commands, commands_around
from callproof.order.memory_tracker import Suspect
from callproof.order.model import Order
from callproof.order.opencl import queue_flags
from callproof.order.relations import relation
from callproof.order.scheduler import coming_signals, held_up, lacking, obstacles
from callproof.order.ur_dependencies import UrOperation
from callproof.order.vector_clock import latest, precedes, unfinished
from callproof.order.ze_objects import destruction

__all__ = [
    "Access",
    "Capture",
    "Chain",
    "Command",
    "CommandKind",
    "CommandList",
    "Event",
    "Examine",
    "Explanation",
    "Handling",
    "Intrusion",
    "LaunchCache",
    "MemoryValue",
    "Operation",
    "Order",
    "Ordering",
    "Overlap",
    "Period",
    "Relation",
    "Shortfall",
    "Step",
    "Suspect",
    "Timeout",
    "Undeclared",
    "Unflushed",
    "UrOperation",
    "Verb",
    "Wait",
    "asks",
    "behind",
    "chained",
    "coming_signals",
    "commands",
    "commands_around",
    "destruction",
    "explain",
    "explanations",
    "fate",
    "held_up",
    "integer",
    "lacking",
    "latest",
    "obstacles",
    "owners",
    "precedes",
    "queue_flags",
    "relation",
    "unfinished",
]
