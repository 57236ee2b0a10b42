"""The workload of the stored sample of each trace format, which is made once and never again:

callproof record --runtime 2026.2 --device soft --adapter level_zero_v2 --anonymous \\
    -o tests/trace/formats/VERSION.cptrace -- python tests/trace/formats/sample.py
"""

import os
from pathlib import Path

import callproof
from callproof.api.kit import UrDevice

device = UrDevice()
queue = device.queue()
data = device.shared_array(8).write(range(8))
program = device.build(Path(__file__).parents[3] / "expectations/kernels/arithmetic.spv")
add = device.kernel(program, "add")
with callproof.region("work"):
    for amount in (5, 7):
        done = device.launch(queue, add, 8, data, amount, event=True)
        device.release(done)
os._exit(3 if device.read(queue, data)[0] == 12 else 1)
