"""A folder of traces, one for each rank or host, read in parallel and reported as one.

`checking` loads the expectations and rules, which `totals` does without, so import the modules.
"""
