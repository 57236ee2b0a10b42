"""Has dpnp write into parts of one array, and prints the address of each byte that changes."""

import json

import dpnp
import numpy as np

whole = dpnp.empty(1 << 15, dtype="i4", usm_type="shared")
memory = np.ndarray(whole.nbytes, np.uint8, whole.get_array().usm_data)
x = dpnp.arange(5003, dtype="i4") % 7
matrix = dpnp.reshape(x[:5000], (50, 100))
OPERATIONS = {
    "fill": lambda: whole[100:3101].fill(1),
    "square": lambda: dpnp.square(x, out=whole[16:5019]),
    "unaligned": lambda: dpnp.bitwise_and(x, x, out=whole[7:5010]),
    "strided": lambda: dpnp.negative(-x, out=whole[: 2 * 5003 : 2]),
    "cast": lambda: dpnp.copyto(whole[32:5035], x.astype("i2")),
    "rows": lambda: dpnp.max(matrix, axis=1, out=whole[64:114]),
    "scan": lambda: dpnp.cumsum(x[:50], out=whole[64:114], dtype="i4"),
    "where": lambda: dpnp.where(x > 3, x, x[::-1].copy(), out=whole[128:5131]),
}
for name, operation in OPERATIONS.items():
    memory[:] = 0xEE
    operation()
    whole.sycl_queue.wait()
    changed = np.flatnonzero(memory != 0xEE) + memory.ctypes.data
    print(json.dumps([name, memory.ctypes.data, changed.tolist()]))
    whole[-1:].fill(0)  # marks the end of the operation
    whole.sycl_queue.wait()
