"""What MPI's launchers and Slurm tell a process about its place in a job."""

import hashlib
import os
from collections.abc import Mapping

from callproof.trace.metadata import JobRank

_SLURM_SIZE = "SLURM_STEP_NUM_TASKS"
_VARIABLES = {
    "PMIX_RANK": (("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", _SLURM_SIZE), ("PMIX_NAMESPACE",)),
    "PMI_RANK": (("PMI_SIZE",), ("PMI_JOBID",)),
    "OMPI_COMM_WORLD_RANK": (("OMPI_COMM_WORLD_SIZE",), ()),
    "PALS_RANKID": ((), ("PALS_APID",)),
    "SLURM_PROCID": ((_SLURM_SIZE,), ("SLURM_JOB_ID", "SLURM_STEP_ID")),
}
"""By the rank's variable: those that may have the job's size, and those that name the job.

Slurm's comes last, since the ranks of an `mpirun` inherit it from their allocation.
"""


def rank_in(environment: Mapping[str, str]) -> JobRank | None:
    for variable, (sizes, names) in _VARIABLES.items():
        if (number := environment.get(variable, "")).isdecimal():
            size = next((it for it in map(environment.get, sizes) if it and it.isdecimal()), None)
            job = " ".join(environment[name] for name in names if name in environment)
            # The name may hold the host's, which an anonymous trace must not.
            digest = hashlib.sha256(os.fsencode(job)).hexdigest()[:16] if job else None
            return JobRank(int(number), int(size) if size else None, digest)
    return None
