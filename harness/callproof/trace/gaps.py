"""From when on the calls of a process may be missing from a spool, and why."""

from collections.abc import Callable, Iterator
from typing import Any

from callproof.trace.spool import Spool

Clock = Callable[[Any], Any]
"""From ticks to nanoseconds."""

_NEVER_LOADED = (
    "the tracer was never loaded into {} (is it static, setuid, or run as another user?)"
)


def gaps_of(spool: Spool, clock: Clock, last: int) -> list[tuple[int | None, int, str]]:
    gaps: list[tuple[int | None, int, str]] = []
    if not spool.attached:
        gaps.append((None, 0, _NEVER_LOADED.format("the command")))
    if spool.lost_images:
        reason = "a process could not create its spool (is the disk full, or is it another user's?)"
        gaps.append((None, 0, reason))
    if spool.manifest["run"]["status"] is None:
        gaps.append((None, last + 1, "the recording is still running, or callproof was killed"))
    survivors = spool.manifest["survivors"]
    current = {image.pid: image for image in spool.images}
    for process, image in enumerate(spool.images):
        if image.loss:
            gaps.append((process, int(clock(image.loss[0])), image.loss[1]))
        elif image.pid in survivors and current[image.pid] is image:
            gaps.append((process, last + 1, f"process {image.pid} outlived the workload"))
    # These come after the last call, since the processes that are in the trace lack nothing.
    absent = [
        *_escapes(spool),
        *(f"process {pid} outlived the workload" for pid in survivors if pid not in current),
        *spool.manifest.get("absent", ()),
    ]
    return gaps + [(None, last + 1, reason) for reason in dict.fromkeys(absent)]


def _escapes(spool: Spool) -> Iterator[str]:
    roster = spool.roster
    if spool.attached and spool.manifest.get("pid") not in (None, roster.first_pid):
        yield _NEVER_LOADED.format("the command")
    for it in roster.departures:
        if it.nested:
            yield f"{it.program} ran under another recording, which has its calls"
        else:
            yield _NEVER_LOADED.format(it.program)
    if roster.unwatched:
        yield "the tracer could not follow a process to the programs that it started"
