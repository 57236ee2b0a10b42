"""The one runner behind the command line, pytest and the Python functions."""

from callproof.suite.baselines import failure
from callproof.suite.checking import check_complete, check_stored, choose_rules, rule_names
from callproof.suite.files import bundled_suite, load_file, load_files
from callproof.suite.outcome import TROUBLE, Outcome
from callproof.suite.plan import Job, plan, slugify
from callproof.suite.runner import Runner
from callproof.suite.saved import SavedRun, Saver
from callproof.suite.trace_folder import TraceFolder
from callproof.suite.workloads import DEFAULT_TIMEOUT_S

__all__ = [
    "DEFAULT_TIMEOUT_S",
    "TROUBLE",
    "Job",
    "Outcome",
    "Runner",
    "SavedRun",
    "Saver",
    "TraceFolder",
    "bundled_suite",
    "check_complete",
    "check_stored",
    "choose_rules",
    "failure",
    "load_file",
    "load_files",
    "plan",
    "rule_names",
    "slugify",
]
