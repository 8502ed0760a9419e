"""`pat-train`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pat_tools.api.common import models
from pat_tools.api.common.choices import check_fit, refuse_unused_by
from pat_tools.api.common.training_items import Lesson, Reader
from pat_tools.checked import choose_preset, refuse_unused
from pat_tools.corpus import training_run
from pat_tools.corpus.inputs.counterparts import Counterparts
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs
from pat_tools.corpus.parallel.machines import Machines
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Name
from pat_tools.errors import UsageError
from pat_tools.pat import training
from pat_tools.pat.model import Model
from pat_tools.pat.settings import CALIBRATION_SETTINGS, DEFAULT, PRESETS, Settings
from pat_tools.pat.take import Take


class _Start(NamedTuple):
    settings: Settings
    parent: Model | None  # gives the tube and the calibrations
    continued: Model | None  # the same, if its clusters go on too
    origin: str


def _start(
    init: Model | Name | None,
    preset: str | None,
    changes: Mapping[str, Any],
    from_scratch: bool,
    supervised: bool,
) -> _Start:
    parent = None if init is None else models.load_model(init)
    base = parent.settings if parent and preset is None else choose_preset(PRESETS, preset).settings
    chosen = base.changed(changes)
    if not parent:
        if from_scratch or chosen.analysis != DEFAULT.analysis:
            return _Start(chosen, None, None, "nothing")
        return _Start(chosen, models.load_model(), None, "the built-in model")
    check_fit(parent, chosen)
    same = parent.settings.same_clusters(chosen)
    if same and parent.phones and not supervised:
        raise UsageError(
            "that model's clusters are phones; go on with --supervised, or give other cluster counts"
        )
    return _Start(
        chosen, parent, parent if same and supervised == bool(parent.phones) else None, "a given model"
    )


def train(
    inputs: AnyInputs,
    *,
    output: Name | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    init: Model | Name | None = None,
    from_scratch: bool = False,
    keep_tube: bool = False,
    reference_pitch: bool = False,
    supervised: bool = False,
    labels: Name | None = None,
    tier: str | None = None,
    clean: Name | None = None,
    seed: int = 0,
    note: str | None = None,
    skip_bad: bool = False,
    **machines: Any,
) -> Model:
    """Train a PAT model, and save it to `output` if that is given.

    `settings` override those of `init`, or else of `preset`. Where the built-in model fits them, the
    tube and calibrations start from it, unless `from_scratch`; with `keep_tube` they stay as they are.
    `reference_pitch` takes pitch and voicing from the `.f0.csv` beside each input. `supervised` gives each
    phone a cluster, by the labels beside each input or in `labels`. `clean` has each input without its
    noise, for the enhancer to learn from. `note` is kept in the model, for credits. `skip_bad` leaves out
    recordings that cannot be used. The other options are those of `Machines`.
    """
    if init is not None and from_scratch:
        raise UsageError("--init and --from-scratch exclude each other")
    if not supervised and (labels is not None or tier is not None):
        raise UsageError("--labels and --tier need --supervised")
    chosen, parent, continued, origin = _start(init, preset, settings or {}, from_scratch, supervised)
    if (keep_tube or clean is not None) and not chosen.whiten:
        raise UsageError("--keep-tube and --clean do not apply to a model of the paper's kind")
    if keep_tube and (reference_pitch or not parent):
        raise UsageError(
            "--keep-tube excludes --reference-pitch, and needs the built-in model or --init to start from"
        )
    refuse_unused_by(parent, chosen, settings)
    if keep_tube:
        refuse_unused(settings, ["tied_noise"], "with --keep-tube")
    if not chosen.whiten or (parent and parent.calibration and not reference_pitch and clean is None):
        refuse_unused(settings, CALIBRATION_SETTINGS, "where no calibration is trained")
    inputs, phone_labels = Inputs.of(inputs), Labels(labels, tier) if supervised else None

    cleans = None if clean is None else Counterparts(clean)
    reader = Reader(
        training.guide(chosen, parent),
        phone_labels,
        inputs.is_one_file,
        Tracks() if reference_pitch else None,
        cleans,
    )
    recipe = (
        "pat",
        chosen,
        settings,
        parent,
        bool(continued),
        keep_tube,
        seed,
        skip_bad,
        replace(reader, cleans=None),
        bool(cleans),
    )
    with training_run.begin(
        inputs,
        Model.KIND,
        recipe,
        output,
        Machines(**machines),
        reads=reader.files_for,
        also_reads=models.files([init]),
    ) as begun:
        found = begun.checked(reader.check, skip_bad=skip_bad)
        assert found.checkpoint.folder
        lessons = [
            Lesson(source, found.checkpoint.folder / f"{number}.npy")
            for number, source in enumerate(found.sources)
        ]

        def gather[Result](function: Callable[[Take], Result], stage: str) -> Iterator[Result]:
            return found.pool.map(partial(reader.apply, function), lessons, stage)

        if supervised:
            chosen, inventory = training.take_stock(
                gather, chosen, settings or {}, continued.phones if continued else ()
            )
            reader = replace(reader, inventory=inventory)

        def first() -> Model:
            if not supervised:
                training.require_speech(gather, chosen)
            if continued:
                return replace(continued, settings=chosen)
            return training.begin(gather, chosen, parent, seed, inventory.phones if supervised else ())

        model = training.iterate(
            gather,
            chosen,
            first,
            found.checkpoint,
            keep_tube=keep_tube,
            own_pitch=reference_pitch,
            supervised=supervised,
        )
        if chosen.whiten and chosen.calibration_epochs and (reference_pitch or not model.calibration):
            model = training.with_calibration(gather, model, seed)
        if clean is not None:
            model = training.with_enhancer(gather, model, seed)
        facts = {"started_from": origin, "reference_pitch": reference_pitch, "seed": seed}
        summary = {"recordings": found.recordings} | model.summary | facts | models.notes(parent, note)
        return models.written(replace(model, summary=summary), found.file)
