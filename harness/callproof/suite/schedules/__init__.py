"""`--schedule all`: one workload under each schedule of the software device.

`commands` runs a user's command so, and `jobs` the workload of an expectation file. `comparing`
says which differences are the schedule's doing, and `outcomes` makes one report of all the runs.
"""
