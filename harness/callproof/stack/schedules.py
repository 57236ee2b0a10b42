"""`--schedule`: when the software device runs commands."""

from callproof.errors import CallproofError
from callproof.options import ALL_SCHEDULES, EACH_SCHEDULE, SCHEDULE_VARIABLE


def variables(schedule: str) -> dict[str, str]:
    """`random` without a seed keeps that of the profile or the environment."""
    if schedule == ALL_SCHEDULES:
        raise CallproofError(
            "the schedule `all` starts a program many times, which cannot be done here",
            f"Give one schedule at a time: {', '.join(EACH_SCHEDULE)}.",
        )
    name, _, seed = schedule.partition(":")
    return {SCHEDULE_VARIABLE: name} | ({"CALLPROOF_DEVICE_SEED": seed} if seed else {})
