"""Comparing what two runs did.

`call_bits` picks the calls that count, `signatures` numbers them and `behaviour` holds the result;
`pairing` lines up the outermost ones, `edits` finds what differs inside them, `timing` takes out
what it explains, `lost_waits` adds what lining up hides, `grouping` folds the repeats and `causes`
sorts them. `gate` adds the warnings of `costs` and `output`.
"""

from callproof.differ.comparison import compare
from callproof.differ.difference import Altered, Cause, Change, Cost, Difference, Edit, Trend
from callproof.differ.gate import ComparedRun
from callproof.differ.options import Options

__all__ = [
    "Altered",
    "Cause",
    "Change",
    "ComparedRun",
    "Cost",
    "Difference",
    "Edit",
    "Options",
    "Trend",
    "compare",
]
