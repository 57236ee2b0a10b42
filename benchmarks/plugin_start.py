"""What the plugin adds to a pytest run that does not use it: python benchmarks/plugin_start.py"""

import sys
import tempfile
from pathlib import Path

from peers import cost, medians, target

ROUNDS = 21
BUDGET_MS = 30


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_nothing.py").write_text("def test_nothing(): pass\n")

        def milliseconds(*options: str) -> float:
            return 1000 * cost([sys.executable, "-m", "pytest", *options], cwd=folder).seconds

        took = medians(
            ROUNDS, {"with": milliseconds, "without": lambda: milliseconds("-pno:callproof")}
        )
    print(
        f"pytest takes {took['with']:.0f} ms with the plugin and {took['without']:.0f} ms without"
    )
    return target("the plugin adds", took["with"] - took["without"], BUDGET_MS, "ms", 1)


if __name__ == "__main__":
    sys.exit(not main())
