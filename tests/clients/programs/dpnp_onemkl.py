"""What dpnp leaves to oneMKL: its FFT compiles through OpenCL, and its BLAS offers machine code."""

import dpnp
import numpy as np

values = np.random.default_rng(0).random((4, 16), np.float32)
for name, compute in {"fft": lambda xp, a: xp.fft.fft(a), "matmul": lambda _, a: a @ a.T}.items():
    np.testing.assert_allclose(
        compute(dpnp, dpnp.array(values)).asnumpy(), compute(np, values), atol=1e-4
    )
    print("agrees:", name)
