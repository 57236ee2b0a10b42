"""A correct UR program of random shape: `ur_random.py SEED STEPS THREADS [FEATURE...]`.

Every use of an array is ordered after the last by a wait list, the queue's order, a barrier or a
host wait, and the contents are checked at the end.
"""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

from scenarios import KERNELS

from callproof.api.kit import UrDevice, int32, ur

COUNT = 16
OUT_OF_ORDER = "OUT_OF_ORDER_EXEC_MODE_ENABLE"


class SeveralDevices(UrDevice):
    """One context for all devices, or for two parts of the first. Each new thing gets the next."""

    def __init__(self, parts):
        super().__init__()
        if parts:
            equally = {"type": "EQUALLY", "value": {"equally": 1}}
            self.devices = ur.urDevicePartition(self.handle, {"pProperties": [equally]})[:2]
        ur.urContextRelease(self.context)
        self.context, self.turns = ur.urContextCreate(self.devices), cycle(self.devices)

    def queue(self, *flags):
        self.handle = next(self.turns)
        return super().queue(*flags)

    def device_array(self, count):
        self.handle = next(self.turns)
        return super().device_array(count)

    def build(self, spirv):
        program = self.program(spirv)
        ur.urProgramBuild(self.context, program, "")
        return program


class Player:
    def __init__(self, device, program, seed, features):
        self.device, self.random, self.features = device, random.Random(seed), features
        kinds = [(), (), (OUT_OF_ORDER,), (OUT_OF_ORDER,), ("PROFILING_ENABLE",)]
        kinds += [("SUBMISSION_BATCHED",)] * 2 * ("batched" in features)
        self.in_order = {device.queue(*kind): OUT_OF_ORDER not in kind for kind in kinds}
        self.add = program and device.kernel(program, "add")
        self.values, self.last, self.graphs = {}, {}, []
        self.buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 4 * COUNT)
        for _ in range(6):
            self.allocate()

    def allocate(self):
        make = self.random.choice([self.device.device_array, self.device.host_array])
        self.fill(self.queue(), make(COUNT))

    def queue(self):
        return self.random.choice(list(self.in_order))

    def settle(self, thing):
        """Waits on the host for the last use."""
        queue, event = self.last.pop(thing, (None, None))
        if event and self.random.random() < 0.7:
            ur.urEventWait([event])
        elif queue:
            ur.urQueueFinish(queue)
        if event:
            ur.urEventRelease(event)

    def use(self, queue, things, enqueue):
        waits = []
        for thing in things:
            before, event = self.last.get(thing, (None, None))
            if before == queue and self.in_order[queue] and self.random.random() < 0.7:
                continue
            if before == queue and self.random.random() < 0.4:
                ur.urEnqueueEventsWaitWithBarrier(queue)
            elif event and self.random.random() < 0.8:
                waits.append(event)
                if "batched" in self.features and before != queue:
                    ur.urQueueFlush(before)  # v2 leaves this out unless both queues are batched
            else:
                self.settle(thing)
        if waits and self.random.random() < 0.2:
            ur.urEnqueueEventsWaitWithBarrier(queue, waits)
            waits = []
        wanted = self.random.random() < 0.7
        event = enqueue(phEventWaitList=waits or None, phEvent=wanted)
        for thing in things:
            if earlier := self.last.get(thing, (None, None))[1]:
                ur.urEventRelease(earlier)
            self.last[thing] = (queue, event if wanted else None)
            if wanted:
                ur.urEventRetain(event)
        if wanted:
            ur.urEventRelease(event)

    def fill(self, queue, array, _=None):
        value = self.values[array] = self.random.randrange(100)
        arguments = (queue, array, int32(value), array.size)
        self.use(queue, [array], lambda **events: ur.urEnqueueUSMFill(*arguments, **events))

    def copy(self, queue, target, source):
        self.values[target] = self.values[source]
        arguments = (queue, self.random.random() < 0.1, target, source, source.size)
        self.use(queue, [target, source], lambda **it: ur.urEnqueueUSMMemcpy(*arguments, **it))

    def through_buffer(self, queue, target, source):
        self.values[target] = self.values[source]
        where = (self.buffer, False, 0, source.size)
        write, read = ur.urEnqueueMemBufferWrite, ur.urEnqueueMemBufferRead
        self.use(queue, [self.buffer, source], lambda **it: write(queue, *where, source, **it))
        queue = self.queue()
        self.use(queue, [self.buffer, target], lambda **it: read(queue, *where, target, **it))

    def launch(self, queue, array, _):
        def enqueue(phEventWaitList, phEvent):
            events = {"waits": phEventWaitList or (), "event": phEvent}
            return self.device.launch(queue, self.add, COUNT, array, 1, **events)

        self.values[array] += 1
        self.use(queue, [array], enqueue)

    def rows(self, queue, target, source):
        self.values[target] = self.values[source]
        arguments = (queue, False, target, 16, source, 16, 16, COUNT // 4)
        self.use(queue, [target, source], lambda **it: ur.urEnqueueUSMMemcpy2D(*arguments, **it))

    def stamp(self, queue, array, _):
        def enqueue(phEventWaitList, phEvent):
            event = ur.urEnqueueTimestampRecordingExp(queue, False, phEventWaitList)
            return event if phEvent else ur.urEventRelease(event)

        self.use(queue, [array], enqueue)

    def prefetch(self, queue, array, _):
        arguments = (queue, array, array.size, "HOST_TO_DEVICE")
        self.use(queue, [array], lambda **it: ur.urEnqueueUSMPrefetch(*arguments, **it))

    def scratch(self, queue, array, _):
        if self.in_order[queue]:
            memory = ur.urEnqueueUSMDeviceAllocExp(queue, size=array.size)
            arguments = (queue, False, memory, array, array.size)
            self.use(queue, [array], lambda **it: ur.urEnqueueUSMMemcpy(*arguments, **it))
            ur.urEnqueueUSMFreeExp(queue, pMem=memory)

    def map(self, queue, _, __):
        self.settle(self.buffer)
        mapped = ur.urEnqueueMemBufferMap(queue, self.buffer, True, ["READ", "WRITE"], 0, 4 * COUNT)
        unmap = ur.urEnqueueMemUnmap
        self.use(queue, [self.buffer], lambda **it: unmap(queue, self.buffer, mapped, **it))

    def relay(self, queue, array, _):
        self.use(queue, [array], lambda **it: ur.urEnqueueEventsWaitWithBarrier(queue, **it))

    def replay(self, queue, target, source):
        description = {"isInOrder": self.random.random() < 0.5}
        graph = ur.urCommandBufferCreateExp(self.device.context, self.device.handle, description)
        self.graphs.append(graph)
        append = ur.urCommandBufferAppendUSMMemcpyExp
        there = append(graph, target, source, source.size, pSyncPoint=True)
        append(graph, source, target, source.size, [there], pSyncPoint=True)
        ur.urCommandBufferFinalizeExp(graph)
        self.values[target] = self.values[source]
        for _ in range(2):
            enqueue = ur.urEnqueueCommandBufferExp
            self.use(queue, [target, source], lambda run=enqueue, **it: run(queue, graph, **it))

    def poll(self, queue, array, _):
        ur.urQueueFlush(queue)
        if event := self.last.get(array, (None, None))[1]:
            ur.urEventGetInfo(event, "COMMAND_EXECUTION_STATUS")

    def reallocate(self, _, array, __):
        self.settle(array)
        del self.values[array]
        self.device.release(array)
        self.allocate()

    def play(self, steps):
        moves = [self.fill, self.copy] * 3 + [self.relay, self.poll, self.reallocate]
        optional = {
            "kernels": [self.launch] * 2,
            "buffers": [self.through_buffer],
            "graphs": [self.replay],
            "maps": [self.map],
            "hints": [self.rows, self.prefetch],
            "stamps": [self.stamp],
            "pools": [self.scratch],
        }
        moves += [move for feature in self.features for move in optional.get(feature, ())]
        for _ in range(steps):
            self.random.choice(moves)(self.queue(), *self.random.sample(list(self.values), 2))
        for thing in list(self.last):
            self.settle(thing)
        for array, value in self.values.items():
            assert self.device.read(self.queue(), array) == [value] * COUNT
        for queue in self.in_order:
            ur.urQueueFinish(queue)
        self.device.release(*self.graphs, self.buffer, *self.values, *self.in_order)
        self.device.release(*[self.add] * bool(self.add))


seed, steps, threads = map(int, sys.argv[1:4])
features = sys.argv[4:]
device = SeveralDevices("parts" in features) if "devices" in features else UrDevice()
with device, ThreadPoolExecutor(threads) as pool:
    program = device.build(KERNELS) if "kernels" in features else None
    players = [Player(device, program, seed + index, features) for index in range(threads)]
    list(pool.map(lambda player: player.play(steps), players))
    device.release(*[program] * bool(program))
