"""What dpnp leaves to oneMKL.

Its FFT compiles through OpenCL, its BLAS offers machine code, and its Cholesky kernel counts on
a sub-group's lock step.
"""

import dpnp
import numpy as np

values = np.random.default_rng(0).random((4, 16), np.float32)
computations = {
    "fft": lambda xp, a: xp.fft.fft(a),
    "matmul": lambda _, a: a @ a.T,
    "cholesky": lambda xp, a: xp.linalg.cholesky(a @ a.T),
}
for name, compute in computations.items():
    np.testing.assert_allclose(
        compute(dpnp, dpnp.array(values)).asnumpy(), compute(np, values), atol=1e-4
    )
    print("agrees:", name)
