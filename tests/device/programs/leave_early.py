"""Exits without waiting for its kernels."""

from pathlib import Path

from callproof.api.kit import ZeDevice

gpu = ZeDevice()
add = gpu.kernel(gpu.build(Path(__file__).parents[1] / "kernels/features.spv"), "add")
commands, data = gpu.immediate_list(), gpu.device_array(1 << 22)
for _ in range(20):
    gpu.launch(commands, add, data.count, data, 1, group=256)
