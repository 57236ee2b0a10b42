"""Level Zero objects that are waited for and destroyed in good order at the end."""

from scenarios import KERNELS

from callproof.api.kit import ZeDevice, ze

FOREVER = ZeDevice.FOREVER
BRIEFLY = 1_000_000


class Rig(ZeDevice):
    def __init__(self):
        super().__init__()
        self.made, self.waits = [], []

    def ask_for_groups(self):
        ze.zeDeviceGetCommandQueueGroupProperties(self.handle)

    def keep(self, thing):
        self.made.append(thing)
        return thing

    def forget(self, *things):
        self.made = [thing for thing in self.made if thing not in things]
        self.waits = [(wait, target) for wait, target in self.waits if target not in things]

    def drop(self, *things):
        self.forget(*things)
        self.release(*things)

    def immediate(self, in_order=True, ordinal=0):
        commands = self.immediate_list(*["IN_ORDER"] * in_order, ordinal=ordinal)
        self.waits.append((ze.zeCommandListHostSynchronize, commands))
        return self.keep(commands)

    def regular(self, in_order=False, ordinal=0):
        return self.keep(self.regular_list(*["IN_ORDER"] * in_order, ordinal=ordinal))

    def engine(self):
        queue = self.queue()
        self.waits.append((ze.zeCommandQueueSynchronize, queue))
        return self.keep(queue)

    def event(self):
        self.pool, (event,) = self.events(1)
        self.keep(self.pool)
        return self.keep(event)

    def counter(self):
        return self.keep(self.counter_event())

    def array(self, count=16):
        return self.keep(self.shared_array(count))

    def adder(self):
        self.module = self.keep(self.build(KERNELS))
        return self.keep(self.kernel(self.module, "add"))

    def submit(self, queue, commands, fence=None):
        ze.zeCommandQueueExecuteCommandLists(queue, [commands], fence)

    def filling(self, **events):
        """A closed regular list with one fill."""
        commands = self.regular()
        self.fill(commands, self.array(), 1, **events)
        ze.zeCommandListClose(commands)
        return commands

    def idle(self):
        for wait, target in self.waits:
            wait(target, FOREVER)

    def abandon(self):
        """For work that can never end."""
        self.made, self.waits = [], []
        self.close = lambda: None

    def finish(self):
        self.idle()
        self.release(*reversed(self.made))
        self.close()
