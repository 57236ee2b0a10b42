"""Waits for a copy that waits for a fill whose list is never submitted.

With the argument `spin` it polls instead of blocking.
"""

import sys
import time

from callproof.api.kit import ZeDevice, ze

device = ZeDevice()
_, (filled, copied) = device.events(2)
source, target = device.shared_array(16), device.shared_array(16)

forgotten = device.regular_list()
device.fill(forgotten, source, 7, signal=filled)
ze.zeCommandListClose(forgotten)

immediate = device.immediate_list()
device.copy(immediate, target, source, waits=[filled], signal=copied)
for _ in range(50):
    ze.zeEventQueryStatus(copied)
print("waiting", flush=True)
while "spin" in sys.argv:
    ze.zeEventQueryStatus(copied)
    time.sleep(0.01)
ze.zeEventHostSynchronize(copied, device.FOREVER)
