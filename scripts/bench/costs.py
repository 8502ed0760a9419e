"""What a command costs. This imports little, because a child's peak memory counts its parent's."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 3
# These slow a current OpenBLAS where a machine sets them for the sake of an old one.
UNSET = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_mb: float
    output: str


def cost(*command: str | Path, **variables: str) -> Cost:
    environment = {name: value for name, value in os.environ.items() if name not in UNSET} | variables
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(100))
