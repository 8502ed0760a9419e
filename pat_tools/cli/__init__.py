"""The commands. Each checks its options and calls one function of `pat_tools.api`.

A command is a module here with a click `command`, and a module of the same name in `pat_tools.api`. It is
listed in `common/entry_points.py`, in `pat_tools.py` here, and under `[project.scripts]` in pyproject.toml.
"""

import os

# Work is shared out by file. This must be set before NumPy loads, or BLAS starts a thread per core.
os.environ |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
