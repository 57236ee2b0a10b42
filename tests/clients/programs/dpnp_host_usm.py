"""A correct program that meets both defects of oneMKL's vector math: see docs/defects.md."""

import dpnp

x = dpnp.arange(1000, dtype="f8", usm_type="host")
y = dpnp.arange(1000, dtype="f8", usm_type="device")
print(float((x + y)[21]))
