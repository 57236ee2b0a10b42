"""`--schedule`: when the software device runs commands."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from callproof.errors import CallproofError
from callproof.options import ALL_SCHEDULES, EACH_SCHEDULE, Request
from callproof.stack import resolution
from callproof.stack.resolution import Stack, UnsupportedStack

VARIABLE = "CALLPROOF_DEVICE_SCHEDULE"


def resolve(
    request: Request, environ: Mapping[str, str] = os.environ, command: Sequence[str] = ()
) -> Stack:
    """As `resolution.resolve`, with the request's schedule."""
    stack = resolution.resolve(request, environ, command)
    if not request.schedule:
        return stack
    if stack.device.kind != "soft":
        raise UnsupportedStack(
            f"only the software device has schedules, but the device is {stack.device.kind}",
            "Add --device soft.",
        )
    if stack.adapter == "opencl":
        raise UnsupportedStack(
            "the opencl adapter does not go through the software device, so no schedule applies",
            "Choose a Level Zero adapter.",
        )
    return replace(stack, environment=stack.environment | variables(request.schedule))


def variables(schedule: str) -> dict[str, str]:
    """`random` without a seed keeps that of the profile or the environment."""
    if schedule == ALL_SCHEDULES:
        raise CallproofError(
            "the schedule `all` starts a program many times, which cannot be done here",
            f"Give one schedule at a time: {', '.join(EACH_SCHEDULE)}.",
        )
    name, _, seed = schedule.partition(":")
    return {VARIABLE: name} | ({"CALLPROOF_DEVICE_SEED": seed} if seed else {})
