"""The commands. Each checks its options and calls one function of `pat_tools.api`."""

import os

# Work is shared out by file. This must be set before NumPy loads, or BLAS starts a thread per core.
os.environ |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
