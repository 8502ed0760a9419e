"""Training either model: a first guess, EM, and then any networks."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, cast

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning import iteration, reservoir
from pat_tools.dsp.signal import frames
from pat_tools.errors import InputError
from pat_tools.pat.clusters import hmm
from pat_tools.pat.clusters.features import EnvelopeFeatures, envelope_features
from pat_tools.pat.clusters.initialization import blank, first_clusters
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.enhance.enhancer import ChannelEnhancer
from pat_tools.pat.enhance.training import FRAME_COST, enhancer_examples, fit_enhancer
from pat_tools.pat.loading import from_parts
from pat_tools.pat.model import PatModel
from pat_tools.pat.paper import InitialTracker, PaperModel
from pat_tools.pat.pitch import training as pitch_training
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.decoding import PitchTracker
from pat_tools.pat.pitch.lattice_tracker import LatticeTracker
from pat_tools.pat.tube import em, initialization
from pat_tools.pat.tube.initialization import SAMPLE_FRAMES, Sample
from pat_tools.pat.tube.recording import Gather, Recording
from pat_tools.pat.tube.settings import DefaultSettings, PaperSettings, TubeSettings
from pat_tools.pat.vocoder.parameters import SpeechParameters


def only(recording: Recording) -> Gather:
    def gather[Result](function: Callable[[Recording], Result], stage: str) -> Iterator[Result]:
        yield function(recording)

    return gather


def first_tracker(settings: TubeSettings, parent: PatModel | None) -> PitchTracker:
    """The tracker that gives each recording the pitch that training starts from."""
    if parent:
        return parent.tracker
    if isinstance(settings, PaperSettings):
        return InitialTracker.of(settings)
    untrained = initialization.untrained(settings)
    return LatticeTracker(untrained.settings, untrained.tube)


def require_speech(gather: Gather, settings: TubeSettings) -> None:
    if (voiced := sum(gather(_voiced_frames, "pitch"))) < settings.voiced_clusters:
        raise InputError(
            f"found {voiced * frames.HOP:.2f} s of voiced speech, and {settings.voiced_clusters} voiced "
            f"clusters need at least {settings.voiced_clusters * frames.HOP:.2f} s"
        )


def _voiced_frames(recording: Recording) -> int:
    assert recording.f0 is not None
    return int((recording.f0 > 0).sum())


@dataclass(frozen=True)
class Totals:
    """The E-step's statistics, which add up over recordings."""

    frames: int
    tube: em.Statistics | None
    clusters: hmm.Statistics | None = None

    def __add__(self, other: Totals) -> Totals:
        return Totals(*(a and a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True, kw_only=True)
class Trainer[Model: PatModel, Settings: TubeSettings](ABC):
    settings: Settings
    seed: int = 0
    own_pitch: bool = False  # The recordings' pitch is a reference, and not only a start.
    supervised: bool = False  # The recordings come with each frame's cluster.
    keep_tube: bool = False
    live: bool = False  # The networks for live streams are trained, and not the others.

    @abstractmethod
    def begin(self, gather: Gather, parent: Model | None, phones: tuple[str, ...] = ()) -> Model:
        """A model with fresh clusters, from recordings that have a first pitch track."""

    @abstractmethod
    def expect(self, model: Model, recording: Recording) -> Totals: ...

    @abstractmethod
    def maximize(self, model: Model, total: Totals) -> tuple[Model, float, Floats]:
        """The new model, the old one's objective, and each cluster's share of the frames."""

    @abstractmethod
    def needs_first_track(self, parent: Model | None) -> bool: ...

    def finish(self, gather: Gather, model: Model, *, with_clean: bool) -> Model:
        """Train the networks, if any. If `with_clean` is set, the recordings come with their clean speech."""
        return model

    def iterate(
        self, gather: Gather, first: Callable[[], Model], checkpoint: iteration.CheckpointStore | None = None
    ) -> Model:
        """Run EM from the `first` model. An iteration's objective is that of the model it started from."""

        def step(model: Model, number: int) -> tuple[Model, float]:
            total = reduce(operator.add, gather(partial(self.expect, model), f"iteration {number}"))
            model, objective, shares = self.maximize(model, total)
            summary = {
                "seconds": round(total.frames * frames.HOP, 2),
                "cluster_shares": shares.round(4).tolist(),
            }
            # As it would be read from a checkpoint: an array's memory layout affects the last digits.
            stored = form.unpack(*form.pack(replace(model, summary=summary)))
            return stored, round(float(objective / total.frames), 5)

        form = iteration.Form[Model](
            _packed, lambda arrays, facts: cast(Model, from_parts(ModelParts(arrays=arrays, **facts)))
        )
        model, objectives = iteration.repeat(step, first, self.settings.iterations, form, checkpoint)
        return replace(model, summary=model.summary | {"objective_per_frame": objectives})

    def self_trained(self, recording: Recording, parent: Model | None) -> Model:
        """Section 3.1: a model of one recording, from nothing or from `parent`."""
        if self.needs_first_track(parent):
            recording = first_tracker(self.settings, parent).with_pitch(recording)
        first = replace(parent, settings=self.settings) if parent else self.begin(only(recording), None)
        return self.iterate(only(recording), lambda: first)


def _packed(model: PatModel) -> iteration.Saved:
    facts = dict(vars(model.parts()))
    return {name: np.ascontiguousarray(each) for name, each in facts.pop("arrays").items()}, facts


class PaperTrainer(Trainer[PaperModel, PaperSettings]):
    """The training of section 2.4, in which EM also estimates the pitch."""

    def begin(self, gather: Gather, parent: PaperModel | None, phones: tuple[str, ...] = ()) -> PaperModel:
        samples = gather(partial(initialization.samples, self.settings), "start")
        sample = reservoir.choose(samples, lambda each: len(each.f0), SAMPLE_FRAMES, self.seed)
        return PaperModel(
            self.settings, initialization.cluster_tubes(self.settings, sample, self.seed), phones=phones
        )

    def expect(self, model: PaperModel, recording: Recording) -> Totals:
        statistics = em.expect(model, recording if self.own_pitch else replace(recording, f0=None))
        return Totals(frames.frame_count(recording.stream.duration), statistics)

    def maximize(self, model: PaperModel, total: Totals) -> tuple[PaperModel, float, Floats]:
        assert total.tube
        shares = total.tube.states.sum(axis=1) / total.tube.states.sum()
        return replace(model, tube=em.maximize(model, total.tube)), total.tube.objective, shares

    def needs_first_track(self, parent: PaperModel | None) -> bool:
        return not parent


class DefaultTrainer(Trainer[DefaultModel, DefaultSettings]):
    """EM keeps the first pitch track fixed, or a whitened tube would call ever fainter frames voiced."""

    def begin(
        self, gather: Gather, parent: DefaultModel | None, phones: tuple[str, ...] = ()
    ) -> DefaultModel:
        def size(piece: tuple[Sample, EnvelopeFeatures]) -> int:
            """Its features count too, or a sample of long recordings would be large."""
            return max(len(piece[0].f0), len(piece[1].f0) // 6)

        pieces = reservoir.choose(gather(self._samples, "start"), size, SAMPLE_FRAMES, self.seed)
        settings, sample, features = self.settings, [each for each, _ in pieces], [each for _, each in pieces]
        clusters = blank(settings, features) if phones else first_clusters(settings, features, self.seed)
        if parent:
            return replace(parent, settings=settings, clusters=clusters, phones=phones)
        return DefaultModel(settings, initialization.shared_tubes(settings, sample), clusters, phones=phones)

    def expect(self, model: DefaultModel, recording: Recording) -> Totals:
        given = recording.clusters
        unlabelled = recording if given is None else replace(recording, clusters=None)
        tube = None if self.keep_tube else em.expect(model, unlabelled)
        skip = not self.settings.unvoiced_clusters and given is None
        clusters = model.clusters.expect(_features(recording), given, skip_unvoiced=skip)
        return Totals(frames.frame_count(recording.stream.duration), tube, clusters)

    def maximize(self, model: DefaultModel, total: Totals) -> tuple[DefaultModel, float, Floats]:
        assert total.clusters
        tube, objective = (
            (em.maximize(model, total.tube), total.tube.objective) if total.tube else (model.tube, 0.0)
        )
        objective += total.clusters.objective + model.clusters.log_prior
        clusters = model.clusters.updated(total.clusters, learn_voicing=self.supervised)
        return replace(model, tube=tube, clusters=clusters), objective, clusters.shares

    def needs_first_track(self, parent: DefaultModel | None) -> bool:
        return True

    def finish(self, gather: Gather, model: DefaultModel, *, with_clean: bool) -> DefaultModel:
        """Training continues from the model's own networks, where it has them."""
        epochs, room = self.settings.calibration_epochs, self.settings.calibration_frames
        scorer, seed = CandidateScorer(model.tube, self.settings), self.seed
        if epochs and (not model.networks or (self.own_pitch and not self.live)):
            model = replace(
                model, networks=pitch_training.fit(gather, scorer, model.networks, room, epochs, seed)
            )
        if epochs and self.live and (self.own_pitch or not model.live_networks):
            networks = pitch_training.fit(gather, scorer, model.live_networks, room, epochs, seed, live=True)
            model = replace(model, live_networks=networks)
        if with_clean:
            examples = gather(partial(enhancer_examples, None if self.live else model.tracker), "enhancer")
            (rows,) = reservoir.sample(examples, room // FRAME_COST, seed)
            if self.live:
                return replace(
                    model, live_enhancer=fit_enhancer(model.live_enhancer, rows, epochs, seed, is_live=True)
                )
            start = model.enhancer.network if isinstance(model.enhancer, ChannelEnhancer) else None
            return replace(
                model, enhancer=ChannelEnhancer(fit_enhancer(start, rows, epochs, seed, is_live=False))
            )
        return model

    def _samples(self, recording: Recording) -> list[tuple[Sample, EnvelopeFeatures]]:
        # The features are copied, or the sample would keep the whole recording's in memory.
        samples = initialization.samples(self.settings, recording)
        return [(each, deepcopy(_features(recording).part(each.span))) for each in samples]


def _features(recording: Recording) -> EnvelopeFeatures:
    if not recording.derived:
        assert recording.f0 is not None
        parameters = SpeechParameters(recording.steady, recording.f0)
        recording.derived.extend(envelope_features(parameters, aperiodicity=True).arrays())
    return EnvelopeFeatures.of_arrays(recording.derived)


TRAINERS: dict[type[TubeSettings], type[Trainer[Any, Any]]] = {
    DefaultSettings: DefaultTrainer,
    PaperSettings: PaperTrainer,
}
