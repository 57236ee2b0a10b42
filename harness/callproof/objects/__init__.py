"""The one model of objects and allocations: which is which, their names, and when each ends."""

from callproof.objects.allocations import Allocation, Allocations
from callproof.objects.devices import Device, Devices
from callproof.objects.homes import Home, Homes
from callproof.objects.lifetimes import Lifetimes, Object
from callproof.objects.objects import Objects
from callproof.objects.usage import Gauge, Level, Peak, Population, Usage, spelled_bytes

__all__ = [
    "Allocation",
    "Allocations",
    "Device",
    "Devices",
    "Gauge",
    "Home",
    "Homes",
    "Level",
    "Lifetimes",
    "Object",
    "Objects",
    "Peak",
    "Population",
    "Usage",
    "spelled_bytes",
]
