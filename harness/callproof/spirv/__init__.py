"""What a launch of a kernel reads and writes, worked out from its SPIR-V and its arguments.

`interpreter` runs the kernel for many work-items at once, with all that it loads from memory
unknown. docs/internals.md works through an example.
"""

from callproof.spirv.footprint import AccessKind, Footprint, Reach
from callproof.spirv.kernel import QUICK, THOROUGH, KernelCode, Program
from callproof.spirv.runs import Lattice, Runs
from callproof.spirv.work_items import NdRange, Size3

__all__ = [
    "QUICK",
    "THOROUGH",
    "AccessKind",
    "Footprint",
    "KernelCode",
    "Lattice",
    "NdRange",
    "Program",
    "Reach",
    "Runs",
    "Size3",
]
