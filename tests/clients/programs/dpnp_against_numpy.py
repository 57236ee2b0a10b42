"""Computes with dpnp and with numpy, and prints the name of each computation that agrees."""

import dpnp
import numpy as np

COMPUTATIONS = {
    "elementwise": lambda xp, x: xp.sqrt(x * x + 1) - x,
    "reduction": lambda xp, x: x.reshape(40, 25).sum(axis=1),
    "sort": lambda xp, x: xp.sort(x),
    "slicing": lambda xp, x: x.reshape(40, 25)[3::4, ::-2].copy(),
}

host = np.random.default_rng(1).uniform(0, 9, 1000).astype(np.float32)
device = dpnp.asarray(host)
for name, compute in COMPUTATIONS.items():
    result = dpnp.asnumpy(compute(dpnp, device))
    np.testing.assert_allclose(result, compute(np, host), rtol=1e-4, err_msg=name)
    print("agrees:", name)
