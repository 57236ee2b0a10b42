"""Where the files that the build installs beside the Python sources are."""

import sys
from pathlib import Path

from callproof.errors import CallproofError


def installed(relative: str) -> Path:
    """The built file or folder `relative`, such as `lib/libcallproof_tracer.so`."""
    # An editable install spreads the package over the checkout and site-packages.
    for root in sys.modules["callproof"].__path__:
        if (path := Path(root, relative)).exists():
            return path
    raise CallproofError(
        f"this installation of callproof lacks {relative}",
        "Reinstall it: `pip install --force-reinstall .` in the checkout.",
    )
