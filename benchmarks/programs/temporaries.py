"""Computes with dpnp as people write it, so that each kernel's result is a new allocation."""

import sys

import dpnp

values = dpnp.ones(256, dtype="f4")
for turn in range(int(sys.argv[1]) // 2):
    values = values * 0.5 + values
    if turn % 50 == 0:
        values = dpnp.asarray(dpnp.asnumpy(values).clip(0, 1))
