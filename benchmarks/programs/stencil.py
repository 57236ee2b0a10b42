"""A short dpnp application: some Jacobi sweeps, a reduction, a sort and a copy back."""

import dpnp

grid = dpnp.zeros((256, 256), dtype="f4")
grid[0] = 100
for step in range(40):
    grid[1:-1, 1:-1] = 0.25 * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:])
    if step % 10 == 9:
        print(step, round(float(grid.sum()), 1))
print(dpnp.asnumpy(dpnp.sort(grid[:, 5]))[-3:])
