"""Fails each driver call of a program in turn, and judges each run against a clean one."""

from callproof.explore.sweep.program import Program
from callproof.explore.sweep.running import run_sweep
from callproof.explore.sweep.trials import Outcome, Sweep, Trial

__all__ = ["Outcome", "Program", "Sweep", "Trial", "run_sweep"]
