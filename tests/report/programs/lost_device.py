"""The second kernel asks for more local memory than there is, and the device is lost."""

from contextlib import suppress

from callproof.api.kit import CallFailed, Local, UrDevice, ur

SOURCE = b"""
kernel void finished(global int *a) { a[0] = 1; }
kernel void greedy(global int *a, local int *s) { s[0] = a[0]; barrier(1); a[1] = s[0]; }
kernel void queued(global int *a) { a[2] = 1; }
kernel void too_late(global int *a) { a[3] = 1; }
"""

device = UrDevice()
program = ur.urProgramCreateWithBinary(device.context, [device.handle], [SOURCE])
ur.urProgramBuildExp(program, [device.handle])
queue, array = device.queue(), device.device_array(16)
finished, greedy, queued, too_late = (
    device.kernel(program, it) for it in ("finished", "greedy", "queued", "too_late")
)
device.launch(queue, finished, 1, array)
ur.urQueueFinish(queue)
for _ in range(3):
    device.launch(queue, queued, 1, array)
device.launch(queue, greedy, 1, array, Local(1 << 30))
with suppress(CallFailed):
    ur.urQueueFinish(queue)
with suppress(CallFailed):
    device.launch(queue, too_late, 1, array)
