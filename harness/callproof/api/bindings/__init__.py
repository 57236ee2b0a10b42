"""Call UR, Level Zero and OpenCL from Python, by the names in their headers.

    from callproof.api.bindings import ze

    ze.zeInit()
    driver = ze.zeDriverGet()[0]
    context = ze.zeContextCreate(driver, {})

Outputs are returned and errors raised; docs/workloads.md has the conventions.
"""

from callproof.api.bindings.call import CallFailed
from callproof.api.bindings.library import LevelZero, OpenCL, UnifiedRuntime
from callproof.api.bindings.memory import Handle

ur = UnifiedRuntime()
ze = LevelZero()
cl = OpenCL()

__all__ = ["CallFailed", "Handle", "cl", "ur", "ze"]
