"""The executables' entry points. They handle signals before anything slow is imported."""

import os
import sys
from collections.abc import Callable
from importlib import import_module

from pat_tools.cli.common import signals


def _fill_closed_descriptors() -> None:
    """Otherwise the next file to be opened would become the workers' standard output or error."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stderr = sys.stderr or open(2, "w", closefd=False)  # noqa: SIM115


def _entry_point(module: str) -> Callable[[], None]:
    def main() -> None:
        signals.install()
        _fill_closed_descriptors()
        try:
            import_module(f"pat_tools.cli.{module}").command()
        finally:
            signals.finish()

    return main


pat_tools = _entry_point("pat_tools")
pat_pitch = _entry_point("pat_pitch")
pat_synth = _entry_point("pat_synth")
pat_measure = _entry_point("pat_measure")
pat_analyze = _entry_point("pat_analyze")
pat_cluster = _entry_point("pat_cluster")
pat_train = _entry_point("pat_train")
pat_eval = _entry_point("pat_eval")
pat_info = _entry_point("pat_info")
lsp_align = _entry_point("lsp_align")
lsp_train = _entry_point("lsp_train")
lsp_normalize = _entry_point("lsp_normalize")
gmm_train = _entry_point("gmm_train")
gmm_score = _entry_point("gmm_score")
gmm_diarize = _entry_point("gmm_diarize")
