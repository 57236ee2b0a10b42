"""Comparing what two runs did.

`call_bits` picks the calls that count, `signatures` numbers them and `behaviour` holds the result;
`pairing` lines up the outermost ones, `edits` finds what differs inside them, `timing` takes out
what it explains, and `grouping` folds the repeats.
"""

from callproof.differ.comparison import compare
from callproof.differ.difference import Altered, Change, Difference, Edit
from callproof.differ.options import Options

__all__ = ["Altered", "Change", "Difference", "Edit", "Options", "compare"]
