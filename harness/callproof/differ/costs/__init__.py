"""What a run cost, and whether that has grown.

`amounts` reads memory, objects and counts from a run; `times` and `waiting` read where its time
went. `judging` holds the measures of the runs against thresholds and noise.
"""

from callproof.differ.costs.judging import judged_costs

__all__ = ["judged_costs"]
