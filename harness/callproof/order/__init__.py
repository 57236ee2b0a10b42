"""What happens before what, on the host and on the device, worked out from the trace alone."""

from callproof.order.answers import Command, Explanation, Ordering, Relation, Wait

__all__ = ["Command", "Explanation", "Ordering", "Relation", "Wait"]
