"""The training loop: statistics per recording, a bounded merge in input order, an update."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np

from pat_tools.dsp.learning import iteration, reservoir
from pat_tools.dsp.signal import frames
from pat_tools.errors import InputError
from pat_tools.formats.labels import phones as phone_names
from pat_tools.pat import calibrate, calibrated, clusters, em, enhancer_fit, grouping, start, supervision
from pat_tools.pat.model import Calibration, Model
from pat_tools.pat.settings import MOST_CLUSTERS, Settings
from pat_tools.pat.take import Take
from pat_tools.pat.tracking import with_first_track


class Gather(Protocol):
    """Applies a function to every recording, in order."""

    def __call__[Result](self, function: Callable[[Take], Result], stage: str) -> Iterator[Result]: ...


def only(take: Take) -> Gather:
    def gather[Result](function: Callable[[Take], Result], stage: str) -> Iterator[Result]:
        yield function(take)

    return gather


def guide(settings: Settings, parent: Model | None) -> Model:
    """The model that gives the first track."""
    return parent or start.untrained(settings)


def take_stock(
    gather: Gather, settings: Settings, asked: Mapping[str, Any], known: tuple[str, ...]
) -> tuple[Settings, supervision.Inventory]:
    """The labels' phones, and settings with a cluster for each, within any counts that were `asked` for.

    Phones that are `known` from an earlier model keep their clusters.
    """
    census: supervision.Census = Counter()
    for own in gather(supervision.census, "labels"):
        census.update(own)
    names = phone_names.unify([*(spelling for spelling, _ in census), *known])
    if known:
        numbers = {phone_names.SILENCE: -1} | {names[phone]: number for number, phone in enumerate(known)}
        if new := sorted(set(names.values()) - numbers.keys()):
            raise InputError(
                f"the model lacks the phones {' '.join(new[:10])}; train on all the speech without --init"
            )
        spelled = {spelling: numbers[name] for spelling, name in names.items()}
        return settings, supervision.Inventory(known, settings.voiced_clusters, spelled)
    unvoiced = asked.get("unvoiced_clusters") != 0
    inventory = supervision.Inventory.of(census, names, phone_names.SILENCE, unvoiced=unvoiced)
    counts = {
        "voiced_clusters": inventory.voiced,
        "unvoiced_clusters": len(inventory.phones) - inventory.voiced,
    }
    if not inventory.voiced:
        raise InputError("found no phone in the labels that is voiced")
    for name, count in counts.items():
        if count > (room := asked.get(name, MOST_CLUSTERS)):
            raise InputError(
                f"the labels hold {count} {name.partition('_')[0]} phones, too many for {room} clusters"
            )
    return settings.changed(counts), inventory


def require_speech(gather: Gather, settings: Settings) -> None:
    if (voiced := sum(gather(_voiced_frames, "pitch"))) < settings.voiced_clusters:
        raise InputError(
            f"found {voiced * frames.HOP:.2f} s of voiced speech, and {settings.voiced_clusters} voiced "
            f"clusters need at least {settings.voiced_clusters * frames.HOP:.2f} s"
        )


def _voiced_frames(take: Take) -> int:
    assert take.f0 is not None
    return int((take.f0 > 0).sum())


def begin(
    gather: Gather, settings: Settings, parent: Model | None, seed: int, phones: tuple[str, ...] = ()
) -> Model:
    """A model with fresh clusters, from takes with a first track. A whitened `parent` gives the rest."""
    samples = gather(partial(start.samples, settings), "start")
    sample = reservoir.choose(samples, lambda each: each.size, start.SAMPLE_FRAMES, seed)
    if not settings.whiten:
        return Model(settings, start.first_tube(settings, sample, seed), phones=phones)
    seen = [each.description for each in sample if each.description]
    first = grouping.blank(settings, seen) if phones else grouping.first_clusters(settings, seen, seed)
    model = parent or Model(settings, start.first_tube(settings, sample, seed))
    return replace(model, settings=settings, clusters=first, phones=phones)


@dataclass(frozen=True)
class _Totals:
    frames: int
    tube: em.Statistics | None
    clusters: clusters.Statistics | None

    def __add__(self, other: _Totals) -> _Totals:
        return _Totals(*(a and a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def _expect(model: Model, keep_tube: bool, own_pitch: bool, take: Take) -> _Totals:
    # The paper's EM finds the pitch too. A whitened tube that is left to choose comes to call ever fainter
    # frames voiced, so it keeps to the first track.
    free = not (own_pitch or model.settings.whiten)
    tube = None if keep_tube else em.expect(model, replace(take, f0=None) if free else take)
    skip = not model.settings.unvoiced_clusters and take.clusters is None
    found = (
        model.clusters.expect(take.description, take.clusters, skip_unvoiced=skip) if model.clusters else None
    )
    return _Totals(frames.frame_count(take.stream.duration), tube, found)


def iterate(
    gather: Gather,
    settings: Settings,
    first: Callable[[], Model],
    keeper: iteration.Keeper | None = None,
    *,
    keep_tube: bool = False,
    own_pitch: bool = False,
    supervised: bool = False,
) -> Model:
    """Run EM from the `first` model. An iteration's objective is that of the model which it started from.

    With `own_pitch`, the takes' pitch is a reference, and not only a first track. If `supervised`,
    they come with their clusters.
    """

    def step(model: Model, number: int) -> tuple[Model, float]:
        expect = partial(_expect, model, keep_tube, own_pitch)
        total, objective = reduce(operator.add, gather(expect, f"iteration {number}")), 0.0
        if total.tube:
            objective += total.tube.objective
            shares = total.tube.states.sum(axis=1) / total.tube.states.sum()
            model = replace(model, tube=em.maximize(model, total.tube))
        if model.clusters and total.clusters:
            objective += total.clusters.objective + model.clusters.log_prior
            updated = model.clusters.updated(total.clusters, learn_voicing=supervised)
            model, shares = replace(model, clusters=updated), updated.shares
        summary = {"seconds": round(total.frames * frames.HOP, 2), "cluster_shares": shares.round(4).tolist()}
        # As it would be read from a checkpoint: the order of an array in memory sways the last digits.
        stored = form.unpack(*form.pack(replace(model, summary=summary)))
        return stored, round(float(objective / total.frames), 5)

    form = iteration.Form[Model](
        lambda model: (
            {name: np.ascontiguousarray(each) for name, each in model.arrays().items()},
            model.stored_summary | {"phones": list(model.phones)},
        ),
        partial(Model.from_parts, asdict(settings)),
    )
    model, objectives = iteration.repeat(step, first, settings.iterations, form, keeper)
    return replace(model, summary=model.summary | {"objective_per_frame": objectives})


def with_calibration(gather: Gather, model: Model, seed: int) -> Model:
    """Fit the calibration to the recordings' reference pitch, going on from the model's own if any."""
    old = model.calibration
    epochs = model.settings.calibration_epochs
    room = model.settings.calibration_frames // calibrated.STRIDE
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


def with_enhancer(gather: Gather, model: Model, seed: int) -> Model:
    """Fit the enhancer to the recordings' clean speech, going on from the model's own if any."""
    examples = gather(partial(enhancer_fit.examples, model), "enhancer")
    inputs, scored = reservoir.sample(
        examples, model.settings.calibration_frames // enhancer_fit.THINNING, seed
    )
    return replace(
        model,
        enhancer=enhancer_fit.fit(model.enhancer, inputs, scored, model.settings.calibration_epochs, seed),
    )


def self_trained(take: Take, settings: Settings, parent: Model | None) -> Model:
    """Section 3.1: a model of one recording, from nothing or from `parent`."""
    if settings.whiten or not parent:
        take = with_first_track(guide(settings, parent), take)
    first = replace(parent, settings=settings) if parent else begin(only(take), settings, None, 0)
    return iterate(only(take), settings, lambda: first)
