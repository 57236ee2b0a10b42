"""What the workloads that link programs need of their kernels."""

import os
import sys


def skip_without_spirv():
    if os.environ.get("CALLPROOF_KERNELS") == "source":
        print("the adapters link only SPIR-V, and CALLPROOF_KERNELS is source", file=sys.stderr)
        sys.exit(77)
