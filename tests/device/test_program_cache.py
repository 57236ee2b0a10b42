"""CALLPROOF_DEVICE_CACHE, which spares later processes the compiler."""

from pathlib import Path

KERNELS = Path(__file__).parents[2] / "expectations/kernels"
ADD = f"""
from callproof.api.kit import *
gpu = ZeDevice()
data, commands = gpu.shared_array(2).write([1, 2]), gpu.immediate_list()
gpu.launch(commands, gpu.kernel(gpu.build("{KERNELS}/arithmetic.spv"), "add"), 2, data, 5)
ze.zeCommandListHostSynchronize(commands, gpu.FOREVER)
print(data.read())
"""


def test_an_entry_is_reused_unless_it_is_damaged(run_python, tmp_path):
    def entry_after_a_run():
        run = run_python("-c", ADD, CACHE=tmp_path)
        assert (run.stdout, run.stderr) == ("[6, 7]\n", "")
        (entry,) = tmp_path.glob("*/*")
        return entry

    entry = entry_after_a_run()
    first = entry.stat()
    assert entry_after_a_run().stat().st_ino == first.st_ino
    entry.write_bytes(entry.read_bytes()[:1000])
    assert entry_after_a_run().stat().st_size > 1000


def test_a_folder_that_cannot_be_written_costs_only_time(run_python, tmp_path):
    (tmp_path / "file").touch()
    run = run_python("-c", ADD, CACHE=tmp_path / "file")
    assert run.stdout == "[6, 7]\n"
    assert "cannot write to CALLPROOF_DEVICE_CACHE: Not a directory" in run.stderr
