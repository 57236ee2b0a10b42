"""Links the named kernels of the suite, in the order given."""

import sys
from pathlib import Path

from callproof.api.kit import UrDevice

KERNELS = Path(__file__).parents[3] / "expectations/kernels"

device = UrDevice()
names = ("arithmetic", "exporter", "importer")
objects = {name: device.compile(KERNELS / f"{name}.spv") for name in names}
device.link(*(objects[name] for name in sys.argv[1:]))
