"""Comparing what two runs did."""

from callproof.differ.difference import Altered, Change, Difference, Edit

__all__ = ["Altered", "Change", "Difference", "Edit"]
