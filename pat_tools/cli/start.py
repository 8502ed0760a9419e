"""The executables' entry points. They handle signals before anything slow is imported."""

from collections.abc import Callable
from importlib import import_module

from pat_tools.cli import signals


def _entry_point(module: str) -> Callable[[], None]:
    def main() -> None:
        signals.install()
        try:
            import_module(f"pat_tools.cli.{module}").command()
        finally:
            signals.finish()

    return main


pat_tools = _entry_point("umbrella")
pat_pitch = _entry_point("pitch")
pat_synth = _entry_point("synth")
pat_cluster = _entry_point("cluster")
pat_train = _entry_point("train")
pat_eval = _entry_point("evaluate")
pat_info = _entry_point("info")
lsp_align = _entry_point("align")
lsp_train = _entry_point("voice")
lsp_normalize = _entry_point("normalize")
gmm_train = _entry_point("enrol")
gmm_score = _entry_point("score")
