"""The default model's clusters and networks as a file's arrays, checked as they are read."""

from collections.abc import Iterable
from dataclasses import replace

from pat_tools.checked import ModelParts, damaged
from pat_tools.dsp.learning import stored
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.learning.network import Network
from pat_tools.errors import InputError
from pat_tools.pat.clusters.hmm import ClusterHmm
from pat_tools.pat.enhance import features
from pat_tools.pat.enhance.enhancer import ChannelEnhancer, Enhancer
from pat_tools.pat.enhance.format1.features import CUE_NAMES, ENHANCER_FEATURES
from pat_tools.pat.enhance.format1.mask import OUTPUTS, BinEnhancer
from pat_tools.pat.enhance.mask import KNOTS
from pat_tools.pat.pitch.features import current, format1
from pat_tools.pat.pitch.tracker import TrackerNetworks

LIVE = "live_"  # begins the names of the networks for live streams
# These fields of `ClusterHmm` have other names in model files, which must not change.
STORED_NAMES = {
    "mean_cepstra": "usual_cepstra",
    "mean_shape": "usual_shape",
    "mean_pitch": "usual_pitch",
    "occupied": "heard",
}
# What the networks of release 0.1 read. Its files do not list their inputs, so these lists never change.
_FIRST_CANDIDATES = """
    harmonic_levels harmonic_snrs frame_level noise_level tube_odds tube_odds_from_best salience_from_best
    salience_sharpness semitones semitones_from_first_octave mean_pitch_weight semitones_from_mean_pitch
    harmonic_coefficients salience_around"""
FIRST_INPUTS = {
    "candidates": _FIRST_CANDIDATES,
    "frames": f"""
    candidate_odds candidate_log_probability total_odds {_FIRST_CANDIDATES}
    band_levels band_noise_ratios brief_levels half_frame_levels pitch_steps pitch_step_sizes nccf
    nccf_pitch_offset levels_around_fundamental""",
    "frames.cues": "",
    "enhancer": """
    band_levels band_snrs lasting_band_snrs harmonic_shares log_pitch voicing_probability
    log_voicing_probability""",
    "enhancer.cues": "comb snr smoothed_snr lasting_snr neighbouring_harmonics_snr fine_structure",
}


def with_parts(
    parts: ModelParts,
    clusters: ClusterHmm,
    trackers: Iterable[TrackerNetworks | None],
    enhancer: Enhancer | None,
    live_enhancer: Network | None,
) -> ModelParts:
    arrays = parts.arrays | {_cluster_array(name): array for name, array in vars(clusters).items()}
    networks: dict[str, Network] = {}
    cues = {}
    for tracker in filter(None, trackers):
        prefix = LIVE * tracker.frames.causal
        networks |= {f"{prefix}candidates": tracker.candidates, f"{prefix}frames": tracker.frames}
        cues[f"{prefix}frames.cues"] = list(tracker.feature_set.cues)
    if enhancer:
        networks["enhancer"] = enhancer.network
        cues["enhancer.cues"] = list(CUE_NAMES if isinstance(enhancer, BinEnhancer) else features.CUES)
    if live_enhancer:
        networks[f"{LIVE}enhancer"], cues[f"{LIVE}enhancer.cues"] = live_enhancer, list(features.LIVE_CUES)
    for name, network in networks.items():
        arrays |= stored.network_arrays(name, network)
    inputs = {name: list(network.inputs) for name, network in networks.items()}
    return replace(parts, arrays=arrays, inputs=inputs | cues)


def _cluster_array(field: str) -> str:
    return f"clusters.{STORED_NAMES.get(field, field)}"


def read_clusters(parts: ModelParts, count: int) -> ClusterHmm:
    sizes = ClusterHmm.sizes(count)
    for name in "mean_pitch", "stays", "moves":
        parts.positive(_cluster_array(name), *sizes[name])
    if parts.arrays["clusters.stays"].max() >= 1:
        raise damaged("clusters.stays is not a probability")
    parts.covariances("clusters.covariance", sizes["covariance"][0])
    return ClusterHmm(**{name: parts.get(_cluster_array(name), *size) for name, size in sizes.items()})


def _has(parts: ModelParts, *networks: str) -> bool:
    return any(name.partition(".")[0] in networks for name in parts.arrays)


def _other_cues(what: str) -> InputError:
    return InputError(f"its {what} weighs other cues than this release has, so upgrade pat-tools")


def read_tracker(parts: ModelParts, *, live: bool = False) -> TrackerNetworks | None:
    candidates, frames = (LIVE * live + name for name in ("candidates", "frames"))
    if not _has(parts, candidates, frames):
        return None
    feature_sets = {
        each.cues: each for each in ([current.FEATURES] if live else [current.FEATURES, format1.FEATURES])
    }
    if not (feature_set := feature_sets.get(_inputs(parts, f"{frames}.cues"))):
        raise _other_cues("tracker")
    return TrackerNetworks(
        feature_set,
        read_network(parts, candidates, feature_set.candidates, 1),
        replace(read_network(parts, frames, feature_set.path, feature_set.outputs), causal=live),
    )


def read_enhancer(parts: ModelParts) -> Enhancer | None:
    if not _has(parts, "enhancer"):
        return None
    if _inputs(parts, "enhancer.cues") == CUE_NAMES:
        return BinEnhancer(read_network(parts, "enhancer", ENHANCER_FEATURES, OUTPUTS))
    return ChannelEnhancer(_mask_network(parts, "enhancer", features.CUES))


def read_live_enhancer(parts: ModelParts) -> Network | None:
    name = f"{LIVE}enhancer"
    return replace(_mask_network(parts, name, features.LIVE_CUES), causal=True) if _has(parts, name) else None


def _mask_network(parts: ModelParts, name: str, cues: tuple[str, ...]) -> Network:
    if _inputs(parts, f"{name}.cues") != cues:
        raise _other_cues("enhancer")
    network = read_network(parts, name, features.FEATURES, KNOTS * len(cues))
    if any(
        taps > 1 and inputs != outputs for taps, inputs, outputs in (each.shape for each in network.weights)
    ):
        raise damaged(f"the layers of its {name} network differ in width")
    return replace(network, residual=True)


def _inputs(parts: ModelParts, name: str) -> tuple[str, ...]:
    return tuple(parts.inputs.get(name) or FIRST_INPUTS.get(name, "").split())


def read_network(parts: ModelParts, name: str, table: FeatureTable, outputs: int) -> Network:
    inputs = _inputs(parts, name)
    if unknown := [each for each in inputs if each not in table.widths]:
        raise InputError(f"it reads the feature {unknown[0]!r:.60}, which is unknown, so upgrade pat-tools")
    count = sum(table.widths[each] for each in inputs)
    return replace(stored.read_network(parts, name, count, outputs), inputs=inputs)
