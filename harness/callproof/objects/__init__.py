"""The one model of objects and allocations: which is which, their names, and when each ends."""

from callproof.objects.allocations import Allocation, Allocations
from callproof.objects.lifetimes import Lifetimes, Object
from callproof.objects.objects import Objects
from callproof.objects.usage import Gauge, Level, Peak, Population, Usage, spelled_bytes

__all__ = [
    "Allocation",
    "Allocations",
    "Gauge",
    "Level",
    "Lifetimes",
    "Object",
    "Objects",
    "Peak",
    "Population",
    "Usage",
    "spelled_bytes",
]
