"""Fails each driver call of a program in turn, and judges each run against a clean one."""

from callproof.explore.sweep.program import SweptProgram
from callproof.explore.sweep.running import run_sweep
from callproof.explore.sweep.trials import Sweep, Trial, TrialOutcome

__all__ = ["Sweep", "SweptProgram", "Trial", "TrialOutcome", "run_sweep"]
