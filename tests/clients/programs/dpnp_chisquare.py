"""oneMKL writes past its 50 results: see docs/defects.md. Only for the software device."""

import ctypes

import dpnp


def just_past(array):
    """The adapter's pool leaves room there."""
    address = array.get_array().__sycl_usm_array_interface__["data"][0]
    return (ctypes.c_double * 4).from_address(address + array.nbytes)


just_past(dpnp.empty(50, dtype="f8"))[:] = [-1] * 4  # the results get this block next
results = dpnp.random.chisquare(3, 50)
print([it != -1 for it in just_past(results)])
