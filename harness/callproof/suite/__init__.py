"""The one runner behind the command line and pytest."""

from callproof.suite.outcome import Outcome

__all__ = ["Outcome"]
