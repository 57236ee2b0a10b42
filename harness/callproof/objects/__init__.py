"""Which handle is which object, which address is which allocation, and their names."""

from callproof.objects.allocations import Allocation
from callproof.objects.objects import Object, Objects

__all__ = ["Allocation", "Object", "Objects"]
