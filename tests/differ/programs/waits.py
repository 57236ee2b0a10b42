"""Fills and waits on three queues: `waits.py 'fill 0' 'fill 1 0' 'wait 1' 'finish 0'`.

`fill QUEUE [FILL]` may follow an earlier fill, by its number. The last queue is out of order.
"""

import sys

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queues = [device.queue(), device.queue(), device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")]
    data, events = device.host_array(1024), []
    for verb, *words in map(str.split, sys.argv[1:]):
        number, *earlier = map(int, words)
        if verb == "fill":
            part, waits = data.part(len(events), 1), [events[it] for it in earlier]
            events.append(device.fill(queues[number], part, 7, waits=waits, event=True))
        elif verb == "wait":
            ur.urEventWait([events[number]])
        else:
            ur.urQueueFinish(queues[number])
    device.release(*queues, *events, data)
