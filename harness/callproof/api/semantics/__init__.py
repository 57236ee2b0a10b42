"""What each function means: a table for each API. No other package matches function names.

`vocabulary` says what a row can hold, and `lookup` attaches the rows to the functions of a model.
"""

from callproof.api.semantics.vocabulary import (
    Action,
    Aspect,
    CommandKind,
    MemoryKind,
    Part,
    Semantics,
    Trait,
)

__all__ = ["Action", "Aspect", "CommandKind", "MemoryKind", "Part", "Semantics", "Trait"]
