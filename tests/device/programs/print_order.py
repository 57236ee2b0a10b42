"""Prints the order in which the commands of two independent lists ran."""

from callproof.api.kit import ZeDevice, ze

gpu = ZeDevice()
lists = {name: gpu.immediate_list("IN_ORDER") for name in "ab"}
for n in range(8):
    for name, commands in lists.items():
        ze.zeCommandListAppendHostFunction(commands, lambda _, label=f"{name}{n}": print(label))
ze.zeDeviceSynchronize(gpu.handle)
