"""Speech tools built on the Probabilistic Acoustic Tube. docs/python.md lists the functions."""

from importlib import import_module

__version__ = "0.2.0.dev0"

TYPE_CHECKING = False  # Importing typing would delay the moment at which a command handles signals.
if TYPE_CHECKING:
    from typing import Any

    from pat_tools.api.align import Aligner as Aligner
    from pat_tools.api.align import align as align
    from pat_tools.api.cluster import Clusterer as Clusterer
    from pat_tools.api.cluster import cluster as cluster
    from pat_tools.api.enrol import train_speaker as train_speaker
    from pat_tools.api.enrol import train_speakers as train_speakers
    from pat_tools.api.evaluate import evaluate as evaluate
    from pat_tools.api.models import load_model as load_model
    from pat_tools.api.models import model_info as model_info
    from pat_tools.api.models import save_model as save_model
    from pat_tools.api.normalize import Normalizer as Normalizer
    from pat_tools.api.normalize import normalize as normalize
    from pat_tools.api.pitch import Tracker as Tracker
    from pat_tools.api.pitch import pitch as pitch
    from pat_tools.api.score import Scorer as Scorer
    from pat_tools.api.score import score as score
    from pat_tools.api.synth import Synthesizer as Synthesizer
    from pat_tools.api.synth import synthesize as synthesize
    from pat_tools.api.train import train as train
    from pat_tools.api.voice import train_voice as train_voice
    from pat_tools.corpus.inputs import Inputs as Inputs
    from pat_tools.errors import Notice as Notice
    from pat_tools.errors import PatError as PatError

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Aligner": "api.align",
    "Clusterer": "api.cluster",
    "Inputs": "corpus.inputs",
    "Normalizer": "api.normalize",
    "Notice": "errors",
    "PatError": "errors",
    "Scorer": "api.score",
    "Synthesizer": "api.synth",
    "Tracker": "api.pitch",
    "align": "api.align",
    "cluster": "api.cluster",
    "evaluate": "api.evaluate",
    "load_model": "api.models",
    "model_info": "api.models",
    "normalize": "api.normalize",
    "pitch": "api.pitch",
    "save_model": "api.models",
    "score": "api.score",
    "synthesize": "api.synth",
    "train": "api.train",
    "train_speaker": "api.enrol",
    "train_speakers": "api.enrol",
    "train_voice": "api.voice",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
