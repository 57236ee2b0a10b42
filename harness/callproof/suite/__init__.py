"""The one runner behind the command line, pytest and the Python functions.

`command`, `runner`, `saved` and `workloads` load the recorder, so their users import them.
"""

from callproof.suite.baselines import failure
from callproof.suite.checking import (
    check_complete,
    check_stored,
    choose_errors,
    choose_rules,
    comparison_errors,
    rule_names,
)
from callproof.suite.files import bundled_suite, load_file, load_files, with_rules
from callproof.suite.outcome import TROUBLE, Outcome
from callproof.suite.plan import Job, plan, slugify
from callproof.suite.promotion import failing_skips, promoted
from callproof.suite.trace_folder import TraceFolder

__all__ = [
    "TROUBLE",
    "Job",
    "Outcome",
    "TraceFolder",
    "bundled_suite",
    "check_complete",
    "check_stored",
    "choose_errors",
    "choose_rules",
    "comparison_errors",
    "failing_skips",
    "failure",
    "load_file",
    "load_files",
    "plan",
    "promoted",
    "rule_names",
    "slugify",
    "with_rules",
]
