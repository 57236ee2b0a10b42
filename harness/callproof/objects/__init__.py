"""The one model of objects and allocations: which is which, their names, and when each ends."""

from callproof.objects.allocations import Allocation, Allocations
from callproof.objects.lifetimes import Lifetimes, Object
from callproof.objects.objects import Objects

__all__ = ["Allocation", "Allocations", "Lifetimes", "Object", "Objects"]
