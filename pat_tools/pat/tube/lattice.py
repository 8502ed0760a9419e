"""The lattice over (cluster, pitch) of section 2.2, with whatever is known imposed on it.

Its clusters are the tubes, so a whitened model has two.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.levels.cells import CELL
from pat_tools.dsp.paths.lattice import IMPOSSIBLE, Lattice
from pat_tools.pat.tube.basis import nearest_pitch
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.observation import PIECE, Observation
from pat_tools.pat.tube.settings import TubeSettings

CONTEXT = 100  # frames, within which paths that start differently have merged
STATES_IN_A_PIECE = 4_000_000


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


def free(model: TubeModel, observation: Observation, allowed: range, voiced: Mask | None = None) -> Lattice:
    """Every allowed pitch in every frame. Given `voiced` labels, they take the silence rule's place."""
    settings, spectra = model.settings, observation.spectra
    may_voice = observation.power >= settings.silence if voiced is None else voiced
    if not settings.tubes[1]:
        may_voice = np.ones_like(may_voice)
    tubes, sounding = slice(settings.tubes[0]), spectra[may_voice]
    scores = np.full((len(spectra), len(allowed), tubes.stop), IMPOSSIBLE)
    for slot, pitch in enumerate(allowed if len(sounding) else ()):
        scores[may_voice, slot] = model.tube.scores(model.basis, sounding, tubes, pitch)
    pitches = np.broadcast_to(np.array(allowed), scores.shape[:2])
    return Lattice(*_emissions(model, observation, scores, voiced), pitches, *moves(settings))


def along(model: TubeModel, observation: Observation, f0: Floats) -> Lattice:
    """Only the given pitch and voicing in each frame, which leaves the clusters to be found."""
    settings, spectra = model.settings, observation.spectra
    pitches, voiced = nearest_pitch(settings, f0), f0 > 0
    scores = np.full((len(spectra), 1, settings.tubes[0]), IMPOSSIBLE if settings.tubes[1] else 0.0)
    for tube in range(settings.tubes[0]):
        tubes = np.full(voiced.sum(), tube)
        scores[voiced, 0, tube] = model.tube.infer(model.basis, spectra[voiced], tubes, pitches[voiced])[1]
    switch, step = moves(settings)
    return Lattice(
        *_emissions(model, observation, scores, voiced), pitches[:, None], switch, np.zeros_like(step)
    )


def _emissions(
    model: TubeModel, observation: Observation, scores: Floats, voiced: Mask | None
) -> tuple[Floats, Floats]:
    """The log densities of the voiced and the unvoiced states, from the voiced tubes' scores."""
    settings, spectra = model.settings, observation.spectra
    split = settings.tubes[0]
    common = model.tube.noise_alone(spectra)
    if settings.tubes[1]:
        common[:, split:] += model.tube.scores(model.basis, spectra, slice(split, None), settings.pitch_count)
    if voiced is not None:
        common[voiced, split:] = IMPOSSIBLE
    return scores + common[:, None, :split], common[:, split:]


def confined(lattice: Lattice, clusters: Indices) -> Lattice:
    """Section 3.4: only the given cluster in each frame, or any where it is -1."""
    split = lattice.voiced.shape[2]
    barred = (clusters[:, None] != np.arange(len(lattice.switch))) & (clusters[:, None] >= 0)
    voiced = np.where(barred[:, None, :split], IMPOSSIBLE, lattice.voiced)
    return replace(lattice, voiced=voiced, unvoiced=np.where(barred[:, split:], IMPOSSIBLE, lattice.unvoiced))
