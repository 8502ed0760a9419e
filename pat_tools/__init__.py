"""Speech tools built on the Probabilistic Acoustic Tube. docs/python.md lists the functions."""

from importlib import import_module

__version__ = "0.2.0"

TYPE_CHECKING = False  # Importing typing would delay the moment at which a command handles signals.
if TYPE_CHECKING:
    from typing import Any

    from pat_tools.api.common.models import load_model as load_model
    from pat_tools.api.common.models import save_model as save_model
    from pat_tools.api.gmm_diarize import Diarizer as Diarizer
    from pat_tools.api.gmm_diarize import diarize as diarize
    from pat_tools.api.gmm_score import Score as Score
    from pat_tools.api.gmm_score import Scorer as Scorer
    from pat_tools.api.gmm_score import score as score
    from pat_tools.api.gmm_train import train_speaker as train_speaker
    from pat_tools.api.gmm_train import train_speakers as train_speakers
    from pat_tools.api.gmm_trials import score_trials as score_trials
    from pat_tools.api.lsp_align import Aligner as Aligner
    from pat_tools.api.lsp_align import align as align
    from pat_tools.api.lsp_normalize import Normalizer as Normalizer
    from pat_tools.api.lsp_normalize import normalize as normalize
    from pat_tools.api.lsp_train import train_voice as train_voice
    from pat_tools.api.pat_analyze import Analyzer as Analyzer
    from pat_tools.api.pat_analyze import analyze as analyze
    from pat_tools.api.pat_analyze import load_parameters as load_parameters
    from pat_tools.api.pat_cluster import Clusterer as Clusterer
    from pat_tools.api.pat_cluster import cluster as cluster
    from pat_tools.api.pat_eval import evaluate as evaluate
    from pat_tools.api.pat_info import model_info as model_info
    from pat_tools.api.pat_measure import Measurer as Measurer
    from pat_tools.api.pat_measure import measure as measure
    from pat_tools.api.pat_pitch import Tracker as Tracker
    from pat_tools.api.pat_pitch import pitch as pitch
    from pat_tools.api.pat_pitch_live import LiveTracker as LiveTracker
    from pat_tools.api.pat_synth import Synthesizer as Synthesizer
    from pat_tools.api.pat_synth import synthesize as synthesize
    from pat_tools.api.pat_synth_live import LiveEnhancer as LiveEnhancer
    from pat_tools.api.pat_train import train as train
    from pat_tools.corpus.inputs.recordings import Inputs as Inputs
    from pat_tools.dsp.signal.stream import Audio as Audio
    from pat_tools.dsp.tracks.contour import PitchTrack as PitchTrack
    from pat_tools.dsp.tracks.segments import Alignment as Alignment
    from pat_tools.dsp.tracks.segments import Segments as Segments
    from pat_tools.errors import Notice as Notice
    from pat_tools.errors import PatError as PatError
    from pat_tools.pat.clusters.track import ClusterTrack as ClusterTrack
    from pat_tools.pat.measures.track import Measures as Measures
    from pat_tools.pat.vocoder.arrays import VocoderParameters as VocoderParameters

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Aligner": "api.lsp_align",
    "Alignment": "dsp.tracks.segments",
    "Analyzer": "api.pat_analyze",
    "Audio": "dsp.signal.stream",
    "ClusterTrack": "pat.clusters.track",
    "Clusterer": "api.pat_cluster",
    "Diarizer": "api.gmm_diarize",
    "Inputs": "corpus.inputs.recordings",
    "LiveEnhancer": "api.pat_synth_live",
    "LiveTracker": "api.pat_pitch_live",
    "Measurer": "api.pat_measure",
    "Measures": "pat.measures.track",
    "Normalizer": "api.lsp_normalize",
    "Notice": "errors",
    "PatError": "errors",
    "PitchTrack": "dsp.tracks.contour",
    "Score": "api.gmm_score",
    "Scorer": "api.gmm_score",
    "Segments": "dsp.tracks.segments",
    "Synthesizer": "api.pat_synth",
    "Tracker": "api.pat_pitch",
    "VocoderParameters": "pat.vocoder.arrays",
    "align": "api.lsp_align",
    "analyze": "api.pat_analyze",
    "cluster": "api.pat_cluster",
    "diarize": "api.gmm_diarize",
    "evaluate": "api.pat_eval",
    "load_model": "api.common.models",
    "load_parameters": "api.pat_analyze",
    "measure": "api.pat_measure",
    "model_info": "api.pat_info",
    "normalize": "api.lsp_normalize",
    "pitch": "api.pat_pitch",
    "save_model": "api.common.models",
    "score": "api.gmm_score",
    "score_trials": "api.gmm_trials",
    "synthesize": "api.pat_synth",
    "train": "api.pat_train",
    "train_speaker": "api.gmm_train",
    "train_speakers": "api.gmm_train",
    "train_voice": "api.lsp_train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
