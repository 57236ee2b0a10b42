"""Runs one test function with a device: child.py FILE FUNCTION ARGUMENTS."""

import ast
import contextlib
import functools
import os
import runpy
import sys
import tempfile
from pathlib import Path

from callproof.api.kit import CallFailed, ZeDevice, ze

KERNELS = Path(__file__).parents[1] / "kernels"


class Gpu(ZeDevice):
    def spirv(self, name):
        return (KERNELS / f"{name}.spv").read_bytes()

    def module(self, log=None, **description):
        return ze.zeModuleCreate(self.context, self.handle, description, phBuildLog=log)

    @functools.cached_property
    def features(self):
        return self.build(self.spirv("features"))

    def feature(self, name):
        return self.kernel(self.features, name)

    def array(self, *values):
        return self.shared_array(len(values)).write(values)

    def in_order(self):
        return self.immediate_list("IN_ORDER")

    def event(self):
        return self.events(1)[1][0]

    def is_set(self, event):
        return ze.zeEventQueryStatus(event) == "ZE_RESULT_SUCCESS"

    def finish(self, *lists):
        for each in lists:
            assert ze.zeCommandListHostSynchronize(each, self.FOREVER) == "ZE_RESULT_SUCCESS"

    def run(self, kernel, size, *arguments, **options):
        commands = self.in_order()
        self.launch(commands, kernel, size, *arguments, **options)
        self.finish(commands)

    def execute(self, closed_list):
        queue = self.queue()
        ze.zeCommandQueueExecuteCommandLists(queue, [closed_list])
        ze.zeCommandQueueSynchronize(queue, self.FOREVER)

    @contextlib.contextmanager
    def refuses(self, error):
        """Yields a dict that then holds what the failed call wrote."""
        outputs = {}
        try:
            yield outputs
        except CallFailed as failure:
            result, outputs_written = failure.result, failure.outputs
        else:
            raise AssertionError(f"the call did not fail with {error}")
        assert result == f"ZE_RESULT_ERROR_{error}", result
        outputs.update(outputs_written)

    def listen(self):
        """Returns a function that reads what the driver has written to stderr since."""
        file = tempfile.NamedTemporaryFile()  # noqa: SIM115
        sys.stderr = os.fdopen(os.dup(2), "w")
        os.dup2(file.fileno(), 2)
        return lambda: Path(file.name).read_text()


class NoPytest:
    """Stands for pytest, whose import takes longer than most tests: its decorators do nothing."""

    def __getattr__(self, name):
        return self

    def __call__(self, *arguments, **_):
        return arguments[0] if arguments and callable(arguments[0]) else self


sys.modules["pytest"] = NoPytest()
path, function, arguments = sys.argv[1:]
runpy.run_path(path)[function](Gpu(), *ast.literal_eval(arguments))
print("passed")
