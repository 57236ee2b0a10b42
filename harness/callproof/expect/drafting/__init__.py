"""Writes a first expectation file from recorded runs.

Entries are guessed from samples of the calls. The checker then has the last word on each.
"""

from callproof.expect.drafting.entries import draft_entries
from callproof.expect.drafting.writing import as_file

__all__ = ["as_file", "draft_entries"]
