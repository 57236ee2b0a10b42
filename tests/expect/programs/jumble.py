"""A seeded jumble of calls from overlapping threads, some nested and some failing."""

import contextlib
import random
import sys
import threading

from callproof import region
from callproof.api.kit import CallFailed, UrDevice, ur, ze

THREADS, STEPS = int(sys.argv[1]), 90


def jumble(seed):
    choose, events = random.Random(seed), []
    for _ in range(STEPS):
        queue, waits = choose.choice(queues), choose.sample(events, choose.randint(0, len(events)))
        match choose.randrange(7):
            case 0 | 1 if len(events) < 2:
                part = data.part(0, choose.randint(1, 3))
                with region("fill"):
                    events.append(device.fill(queue, part, 1, waits=waits, event=True))
            case 0 | 1 | 2 if events:
                ur.urEventWait(events)
                ur.urEventRelease(events.pop(choose.randrange(len(events))))
            case 3:
                ur.urQueueFinish(queue)
            case 4:
                with contextlib.suppress(CallFailed):
                    device.fill(queue, data.part(0, 0), 1, waits=waits, event=True)
            case 5:
                wanted = {
                    "index": 2 * seed + choose.randint(1, 2),
                    "signal": choose.choice([0, 4, 5]),
                }
                ze.zeEventDestroy(ze.zeEventCreate(pool, wanted))
            case _:
                # This never completes, so other threads' calls begin while it waits.
                ze.zeEventHostSynchronize(never_signalled, 300_000)


with UrDevice() as device:
    queues, data = [device.queue(), device.queue()], device.host_array(4)
    pool = ze.zeEventPoolCreate(
        ur.urContextGetNativeHandle(device.context),
        {"flags": "HOST_VISIBLE", "count": 1 + 2 * THREADS},
    )
    never_signalled = ze.zeEventCreate(pool, {})
    threads = [threading.Thread(target=jumble, args=(seed,)) for seed in range(THREADS)]
    with region("jumble"):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
