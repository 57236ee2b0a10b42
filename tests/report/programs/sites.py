"""Makes the same mistakes at several places."""

from callproof.api.kit import UrDevice, ur

device = UrDevice()
queue, data = device.queue(), device.host_array(8)


def warm_up():
    ur.urEnqueueUSMMemcpy(queue, True, bytearray(64), data, 36)  # first overrun <b>
    device.host_array(1)  # small leak


class Solver:
    def step(self):
        ur.urEnqueueUSMMemcpy(queue, True, bytearray(64), data, 36)  # second overrun
        device.host_array(1024)  # large leak


warm_up()
for _ in range(5):
    Solver().step()
device.release(data, queue)
