"""The training loop: statistics per recording, a bounded merge in input order, an update."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Protocol, TypeVar

from pat_tools.dsp import frames, reservoir
from pat_tools.errors import InputError
from pat_tools.pat import calibrate, calibrated, em, start
from pat_tools.pat.model import Calibration, Model, can_calibrate
from pat_tools.pat.settings import Settings
from pat_tools.pat.take import Take
from pat_tools.pat.tracking import with_first_track

Result = TypeVar("Result")


class Gather(Protocol):
    """Applies a function to every recording, in order."""

    def __call__(self, function: Callable[[Take], Result], stage: str) -> Iterator[Result]: ...


def only(take: Take) -> Gather:
    def gather(function: Callable[[Take], Result], stage: str) -> Iterator[Result]:
        yield function(take)

    return gather


def guide(settings: Settings, parent: Model | None) -> Model | None:
    """The model whose track stays fixed while the rest is learnt; None where EM finds the pitch too.

    A shared tube that is left to choose comes to call ever fainter frames voiced.
    """
    return (parent or start.untrained(settings)) if can_calibrate(settings) else None


def begin(
    gather: Gather, settings: Settings, parent: Model | None, seed: int, *, fewest_voiced: int = 0
) -> Model:
    """A model with fresh clusters. A `parent` gives the first track, and its tube if that fits."""
    samples = gather(partial(start.sample, settings, parent or start.untrained(settings)), "first pass")
    spectra, envelopes, f0 = reservoir.sample(samples, start.SAMPLE_FRAMES, seed)
    if (voiced := int((f0 > 0).sum())) < fewest_voiced:
        raise InputError(
            f"found {voiced * frames.HOP:.2f} s of voiced speech, and {settings.voiced_clusters} voiced "
            f"clusters need at least {fewest_voiced * frames.HOP:.2f} s"
        )
    model = start.first_model(settings, spectra, envelopes, f0, seed)
    if (
        parent
        and parent.settings.shared_tube
        and settings.shared_tube
        and parent.settings.tubes == settings.tubes
    ):
        return replace(model, tube=parent.tube, calibration=parent.calibration)
    return model


def iterate(gather: Gather, model: Model) -> Model:
    """Run EM. The objective of each iteration is that of the model which it started from."""
    objectives = []
    for iteration in range(1, model.settings.iterations + 1):
        total = reduce(operator.add, gather(partial(em.expect, model), f"iteration {iteration}"))
        objectives.append(round(total.objective / total.frames, 5))
        summary = {
            "recordings": total.recordings,
            "seconds": round(total.frames * frames.HOP, 2),
            "objective_per_frame": objectives,
            "cluster_shares": (total.occupancy / total.frames).round(4).tolist(),
        }
        model = replace(em.maximize(model, total), summary=summary)
    return model


def with_calibration(gather: Gather, model: Model, seed: int) -> Model:
    """Fit the calibration to the recordings' reference pitch, going on from the model's own if any."""
    old, epochs, room = (
        model.calibration,
        model.settings.calibration_epochs,
        model.settings.calibration_frames // calibrated.STRIDE,
    )
    examples = reservoir.sample(
        gather(partial(calibrate.candidate_examples, model), "candidates"), room // calibrate.THINNING, seed
    )
    ranker = calibrate.fit_candidates(old.candidates if old else None, examples[0], examples[1], epochs, seed)
    examples.clear()
    inputs, errors, real = reservoir.sample(
        gather(partial(calibrate.frame_examples, model, ranker), "voicing"), room, seed
    )
    voicing = calibrate.fit_frames(old.frames if old else None, inputs, errors, real, epochs, seed)
    return replace(model, calibration=Calibration(ranker, voicing))


def self_trained(take: Take, settings: Settings, parent: Model | None) -> Model:
    """Section 3.1: a model of one recording, from nothing or from `parent`."""
    if fixed := guide(settings, parent):
        take = with_first_track(fixed, take)
    return iterate(
        only(take), replace(parent, settings=settings) if parent else begin(only(take), settings, None, 0)
    )
