"""The expectation language: reading a file, and checking its entries against a trace."""

from callproof.expect.checking import check_entry
from callproof.expect.loading import load, loads
from callproof.expect.model import (
    Entry,
    ExpectationFile,
    KnownFailure,
    Requirements,
    RuleChoice,
    Suppression,
    Variant,
    Workload,
)
from callproof.expect.mutation import mutate

__all__ = [
    "Entry",
    "ExpectationFile",
    "KnownFailure",
    "Requirements",
    "RuleChoice",
    "Suppression",
    "Variant",
    "Workload",
    "check_entry",
    "load",
    "loads",
    "mutate",
]
