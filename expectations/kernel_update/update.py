"""Changes the arguments, the range and the kernel of a launch in a finalised command buffer."""

import sys
from pathlib import Path

from callproof import region
from callproof.api.kit import UrDevice, int32, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"


def append(kernel, *arguments, alternatives=None):
    launch = (buffer, kernel, [0], [4], [1])
    options = {"phKernelAlternatives": alternatives, "phCommand": True}
    if ur.api.release == "2026.2":
        pArgs = device.arguments(*arguments)
        return ur.urCommandBufferAppendKernelLaunchWithArgsExp(*launch, pArgs, **options)
    device.set_arguments(kernel, *arguments)
    return ur.urCommandBufferAppendKernelLaunchExp(*launch, **options)


def update_and_run(name, array=None, amount=None, **changes):
    """The previous run is still pending when the update begins."""
    if array is not None:
        pointer = array.address.to_bytes(8, "little")
        changes["pNewPointerArgList"] = [{"argIndex": 0, "pNewPointerArg": pointer}]
    if amount is not None:
        changes["pNewValueArgList"] = [{"argIndex": 1, "pNewValueArg": int32(amount)}]
    with region(name):
        update = {"hCommand": command, "newWorkDim": 1, **changes}
        ur.urCommandBufferUpdateKernelLaunchExp(buffer, [update])
    ur.urEnqueueCommandBufferExp(queue, buffer)


with UrDevice() as device:
    if "KERNEL_ARGUMENTS" not in str(device.info("COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP")):
        print("needs a device that can update the arguments of a kernel", file=sys.stderr)
        sys.exit(77)  # skipped

    program = device.build(KERNELS / "arithmetic.spv")
    add, multiply = device.kernel(program, "add"), device.kernel(program, "multiply")
    runs, first, second = (device.shared_array(4).write([0] * 4) for _ in range(3))
    queue = device.queue()

    description = {"isUpdatable": True, "isInOrder": True}
    buffer = ur.urCommandBufferCreateExp(device.context, device.handle, description)
    append(add, runs, 1)
    command = append(add, first, 1, alternatives=[multiply])
    ur.urCommandBufferFinalizeExp(buffer)
    ur.urEnqueueCommandBufferExp(queue, buffer)

    update_and_run("one argument", amount=10)
    update_and_run("two arguments", array=second, amount=3)
    last_two = {"pNewGlobalWorkOffset": [2], "pNewGlobalWorkSize": [2], "pNewLocalWorkSize": [2]}
    update_and_run("range", **last_two)
    update_and_run("kernel", hNewKernel=multiply, array=second, amount=5, **last_two)
    ur.urQueueFinish(queue)

    verify([runs.read(), first.read(), second.read()], [[5] * 4, [11] * 4, [3, 3, 30, 30]])
    device.release(buffer, queue, runs, first, second, add, multiply, program)
