"""The lattice over (cluster, pitch) of section 2.2, with whatever is known imposed on it.

Its clusters are the tubes, so a whitened model has two.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask, running
from pat_tools.dsp.levels.cells import CELL
from pat_tools.dsp.paths.lattice import IMPOSSIBLE, Lattice
from pat_tools.pat.tube.basis import nearest_pitch
from pat_tools.pat.tube.beam import voiced_scores
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.observation import PIECE, Observation
from pat_tools.pat.tube.settings import TubeSettings

CONTEXT = 100  # frames, within which paths that start differently have merged
STATES_IN_A_PIECE = 4_000_000
# Nats below a frame's best state. Posteriors need a beam that spans two changes of voicing.
PATH_BEAM, POSTERIOR_BEAM = 25.0, 60.0
WIDENING, WIDENING_REACH = 4, 2  # the factor on a beam that proved too narrow, and the frames on each side


def piece_size(settings: TubeSettings) -> int:
    """As many frames as keep the full lattice to some tens of megabytes."""
    frames = STATES_IN_A_PIECE // (settings.pitch_count * settings.tubes[0])
    return min(max(frames // CELL * CELL, 2 * CONTEXT), PIECE)


@cache
def moves(settings: TubeSettings) -> tuple[Floats, Floats]:
    """The log probabilities of changes of cluster (eq. 6) and of pitch."""
    voiced = np.arange(sum(settings.tubes)) < settings.tubes[0]
    switch = -settings.voicing_penalty * (voiced != voiced[:, None])
    switch -= settings.switch_penalty * (1 - np.eye(len(voiced)))
    switch -= np.logaddexp.reduce(switch, axis=1, keepdims=True)
    switch[np.ix_(~voiced, voiced)] -= np.log(settings.pitch_count)  # voicing may begin at any pitch
    grid = np.arange(settings.pitch_count)
    semitones = np.abs(grid - grid[:, None]) * settings.midi_step
    step = np.where(semitones <= settings.step_limit + 1e-9, -settings.step_cost * semitones, -np.inf)
    step -= np.logaddexp.reduce(step, axis=1, keepdims=True)
    return switch, np.maximum(step, IMPOSSIBLE)


def full_lattice(
    model: TubeModel,
    observation: Observation,
    allowed: range,
    voiced: Mask | None = None,
    *,
    width: float = POSTERIOR_BEAM,
) -> Lattice:
    """Every allowed pitch in every frame. Given `voiced` labels, they take the silence rule's place.

    States outside a beam of that `width` hold upper bounds on their scores. The beam is widened until the
    best path avoids them all, which proves that it is also the best path without pruning.
    """
    settings, spectra, split = model.settings, observation.spectra, model.settings.tubes[0]
    may_voice = observation.power >= settings.silence if voiced is None else voiced
    if not settings.tubes[1]:
        may_voice = np.ones_like(may_voice)
    unvoiced = _unvoiced_scores(model, spectra, voiced)
    scores = np.full((len(spectra), len(allowed), split), IMPOSSIBLE)
    pitches = np.broadcast_to(np.array(allowed), scores.shape[:2])
    beam, best = np.full(len(spectra), width), unvoiced.max(axis=1, initial=IMPOSSIBLE)
    rival, pending = best.copy(), may_voice
    while True:
        if pending.any():
            found = voiced_scores(model, spectra[pending], allowed, rival[pending], beam[pending])
            scores[pending], best[pending] = found, np.maximum(found.max(axis=(1, 2)), rival[pending])
        lattice = Lattice(scores, unvoiced, pitches, *moves(settings))
        if np.isinf(width):
            return lattice
        tubes, slots, _ = lattice.best_path()
        on_path = scores[np.arange(len(slots)), slots, np.minimum(tubes, split - 1)]
        outside = may_voice & (tubes < split) & (on_path < best - beam)
        if not outside.any():
            return lattice
        pending, rival = may_voice & running(np.maximum, outside, WIDENING_REACH), best.copy()
        beam[pending] *= WIDENING


def fixed_pitch_lattice(model: TubeModel, observation: Observation, f0: Floats) -> Lattice:
    """Only the given pitch and voicing in each frame, which leaves the clusters to be found."""
    settings, spectra, split = model.settings, observation.spectra, model.settings.tubes[0]
    pitches, voiced = nearest_pitch(settings, f0), f0 > 0
    scores = np.full((len(spectra), 1, split), IMPOSSIBLE if settings.tubes[1] else 0.0)
    for tube in range(split):
        tubes = np.full(voiced.sum(), tube)
        scores[voiced, 0, tube] = model.tube.infer(model.basis, spectra[voiced], tubes, pitches[voiced])[1]
    scores += model.tube.noise_alone(spectra)[:, None, :split]
    switch, step = moves(settings)
    unvoiced = _unvoiced_scores(model, spectra, voiced)
    return Lattice(scores, unvoiced, pitches[:, None], switch, np.zeros_like(step))


def _unvoiced_scores(model: TubeModel, spectra: Floats, voiced: Mask | None) -> Floats:
    """The log densities of the unvoiced states, which are barred from frames that are labelled `voiced`."""
    settings, tubes = model.settings, slice(model.settings.tubes[0], None)
    scores = model.tube.noise_alone(spectra)[:, tubes]
    if settings.tubes[1]:
        scores += model.tube.scores(model.basis, spectra, tubes, settings.pitch_count)
    if voiced is not None:
        scores[voiced] = IMPOSSIBLE
    return scores


def force_clusters(lattice: Lattice, clusters: Indices) -> Lattice:
    """Section 3.4: only the given cluster in each frame, or any where it is -1."""
    split = lattice.voiced.shape[2]
    barred = (clusters[:, None] != np.arange(len(lattice.switch))) & (clusters[:, None] >= 0)
    voiced = np.where(barred[:, None, :split], IMPOSSIBLE, lattice.voiced)
    return replace(lattice, voiced=voiced, unvoiced=np.where(barred[:, split:], IMPOSSIBLE, lattice.unvoiced))
