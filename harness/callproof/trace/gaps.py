"""From when on the calls of a process may be missing from a spool, and why."""

from collections.abc import Callable
from typing import Any

from callproof.trace.spool import Spool

Clock = Callable[[Any], Any]
"""From ticks to nanoseconds."""


def gaps_of(spool: Spool, clock: Clock, last: int) -> list[tuple[int | None, int, str]]:
    gaps: list[tuple[int | None, int, str]] = []
    if not spool.attached:
        gaps.append((None, 0, "the tracer was never loaded (is the program static or setuid?)"))
    if spool.lost_images:
        gaps.append((None, 0, "a process could not create its spool (is the disk full?)"))
    if spool.manifest["run"]["status"] is None:
        gaps.append((None, last + 1, "the recording is still running, or callproof was killed"))
    current = {image.pid: image for image in spool.images}
    for process, image in enumerate(spool.images):
        if image.loss:
            gaps.append((process, int(clock(image.loss[0])), image.loss[1]))
        elif image.pid in spool.manifest["survivors"] and current[image.pid] is image:
            gaps.append((process, last + 1, f"process {image.pid} outlived the workload"))
    return gaps
