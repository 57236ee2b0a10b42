import re
import shutil
import subprocess

import pytest

from callproof import rules


@pytest.fixture(params=["level_zero_v1", "level_zero_v2"])
def adapter(request):
    return request.param


@pytest.fixture
def witnessed(recorded):
    """Records a SYCL client, and holds the trace against the log that UR prints in the same run."""

    def witnessed(command, env=None, **options):
        recording = recorded(command, env={"SYCL_UR_TRACE": "2"} | (env or {}), **options)
        trace, run = recording.trace, recording.run
        assert run.status == 0, run.stderr
        assert not trace.gaps
        assert not len(trace.unfinished)

        # The log moves to standard error for the last calls, which SYCL makes after main.
        logged = re.findall(r"   ---> (ur\w+)", run.stdout + run.stderr)
        traced = [call.name for call in trace if call.api == "ur"]
        assert len(traced) > 20
        if len(trace.threads) == 1:
            assert traced == logged
        else:  # the log and the tracer may see two threads' calls in either order
            assert sorted(traced) == sorted(logged)
        appends = [call for call in trace if call.name.startswith("zeCommandListAppend")]
        assert appends
        assert all(trace[call.parent].api == "ur" for call in appends)

        verdicts = rules.check(trace)
        assert {verdict.name: verdict.status.value for verdict in verdicts} == dict.fromkeys(
            rules.FAMILIES, "passed"
        )
        return recording

    return witnessed


@pytest.fixture(scope="module")
def release():
    """The compiler's own release, which is the one that its programs run on."""
    if not shutil.which("icpx"):
        pytest.skip("icpx is not on PATH")
    return re.search(r"20\d\d\.\d+", subprocess.check_output(["icpx", "--version"], text=True))[0]
