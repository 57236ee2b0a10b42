"""Polls two events in turn, each time for so long that most polls are only counted."""

from callproof.api.kit import ZeDevice, ze

with ZeDevice() as device:
    pool, events = device.events(2)
    for turn in range(6):
        for _ in range(2000 + turn):
            ze.zeEventQueryStatus(events[turn % 2])
    device.release(*events, pool)
