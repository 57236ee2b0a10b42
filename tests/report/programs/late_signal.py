"""Appends a fill that waits for an event, and only then signals the event."""

from callproof.api.kit import ZeDevice, ze

with ZeDevice() as device:
    pool, (gate,) = device.events(1)
    commands, data = device.immediate_list(), device.shared_array(4)
    device.fill(commands, data, 1, waits=[gate])
    ze.zeEventHostSignal(gate)
    ze.zeCommandListHostSynchronize(commands, device.FOREVER)
    device.release(commands, data, gate, pool)
