"""Each round makes and releases an event and an allocation, polls, and asks about the device."""

from callproof.api.kit import UrDevice, ZeDevice, ur, ze

with UrDevice() as device, ZeDevice() as driver:
    queue = device.queue()
    pool, (never,) = driver.events(1)
    for value in range(200):
        data = device.shared_array(4)
        filled = device.fill(queue, data, value, event=True)
        ze.zeEventQueryStatus(never)
        device.info("NAME")
        ur.urEventWait([filled])
        device.release(filled, data)
    driver.release(never, pool)
    device.release(queue)
