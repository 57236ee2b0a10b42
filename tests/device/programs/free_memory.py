"""Prints the free memory that UR reports, in MiB: before, with and after an allocation of 512."""

from callproof.api.kit import UrDevice

with UrDevice() as gpu:
    print(gpu.info("GLOBAL_MEM_FREE") >> 20)
    taken = gpu.device_array(128 << 20)
    print(gpu.info("GLOBAL_MEM_FREE") >> 20)
    gpu.release(taken)
    print(gpu.info("GLOBAL_MEM_FREE") >> 20)
