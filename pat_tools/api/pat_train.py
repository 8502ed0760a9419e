"""`pat-train`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

from pat_tools.api.common import models
from pat_tools.api.common.choices import (
    LabelInput,
    as_labels,
    check_fit,
    check_seed,
    refuse_unused_by,
)
from pat_tools.api.common.training_items import ROOM, ItemReader, TrainingItem
from pat_tools.arguments import public
from pat_tools.checked import choose_preset, refuse_unused
from pat_tools.corpus import training_run
from pat_tools.corpus.inputs.counterparts import Counterparts
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs
from pat_tools.corpus.parallel.machines import MachineOptions, Machines
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Name
from pat_tools.errors import InputError, UsageError
from pat_tools.formats.labels import phones as phone_names
from pat_tools.pat import training
from pat_tools.pat.clusters import supervision
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.model import PatModel
from pat_tools.pat.tube.recording import Gather, Recording
from pat_tools.pat.tube.settings import (
    DEFAULT,
    KINDS,
    MOST_CLUSTERS,
    NETWORK_SETTINGS,
    PRESETS,
    PaperSettings,
    TubeSettings,
)


class _Start(NamedTuple):
    settings: TubeSettings
    parent: PatModel | None  # gives the tube and the networks
    continued: PatModel | None  # the same, if its clusters go on too
    origin: str


def _start(
    init: PatModel | Name | None,
    preset: str | None,
    changes: Mapping[str, Any],
    from_scratch: bool,
    supervised: bool,
) -> _Start:
    parent = None if init is None else models.load_model(init)
    base = parent.settings if parent and preset is None else choose_preset(PRESETS, preset).settings
    chosen = KINDS.changed(base, changes)
    if not parent:
        if from_scratch or chosen.fixed != DEFAULT.fixed:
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


@public(Machines)
def train(
    inputs: AnyInputs,
    *,
    output: Name | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    init: PatModel | Name | None = None,
    from_scratch: bool = False,
    keep_tube: bool = False,
    reference_pitch: bool = False,
    supervised: bool = False,
    labels: LabelInput | None = None,
    tier: str | None = None,
    clean: AnyInputs | None = None,
    live: bool = False,
    seed: int = 0,
    note: str | None = None,
    skip_bad: bool = False,
    **machines: Unpack[MachineOptions],
) -> PatModel:
    """Train a PAT model, and save it to `output` if that is given.

    `settings` override those of `init`, or else of `preset`. Where the built-in model fits them, the
    tube and networks start from it, unless `from_scratch`; with `keep_tube` they stay as they are.
    `reference_pitch` takes pitch and voicing from the `.f0.csv` beside each input. `supervised` gives each
    phone a cluster, by the labels beside each input or in `labels`. `clean` has each input without its
    noise, for the enhancer to learn from. With `live`, these train the networks for live streams instead.
    `note` is kept in the model, for credits. `skip_bad` leaves out recordings that cannot be used. The other
    options are those of `Machines`.
    """
    check_seed(seed)
    if init is not None and from_scratch:
        raise UsageError("--init and --from-scratch exclude each other")
    if not supervised and (labels is not None or tier is not None):
        raise UsageError("--labels and --tier need --supervised")
    chosen, parent, continued, origin = _start(init, preset, settings or {}, from_scratch, supervised)
    if (keep_tube or live or clean is not None) and isinstance(chosen, PaperSettings):
        raise UsageError("--keep-tube, --clean and --live do not apply to a model of the paper's kind")
    if keep_tube and (reference_pitch or not parent):
        raise UsageError(
            "--keep-tube excludes --reference-pitch, and needs the built-in model or --init to start from"
        )
    refuse_unused_by(parent, chosen, settings)
    if keep_tube:
        refuse_unused(settings, ["tied_noise"], "with --keep-tube")
    has_networks = isinstance(parent, DefaultModel) and parent.networks and (parent.live_networks or not live)
    if has_networks and not reference_pitch and clean is None:
        if live:
            raise UsageError("the model has live networks already; --live needs --reference-pitch or --clean")
        refuse_unused(settings, NETWORK_SETTINGS, "where no network is trained")
    inputs, phone_labels = Inputs.of(inputs), Labels(as_labels(labels), tier) if supervised else None

    cleans = None if clean is None else Counterparts(clean, inputs.raw)
    reader = ItemReader(
        training.first_tracker(chosen, parent),
        phone_labels,
        inputs.is_one_file,
        Tracks() if reference_pitch else None,
        cleans,
    )
    cache_key = (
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
        PatModel.KIND,
        cache_key,
        output,
        Machines(**machines),
        reads=reader.files_for,
        also_reads=models.files([init]),
    ) as begun:
        found = begun.checked(reader.check, skip_bad=skip_bad)
        assert found.checkpoint.folder
        items = [
            TrainingItem(source, found.checkpoint.folder / f"{number}.npy", ROOM // len(found.sources))
            for number, source in enumerate(found.sources)
        ]

        def gather[Result](function: Callable[[Recording], Result], stage: str) -> Iterator[Result]:
            return found.pool.map(partial(reader.apply, function), items, stage)

        if supervised:
            chosen, inventory = _with_phones(
                gather, chosen, settings or {}, continued.phones if continued else ()
            )
            reader = replace(reader, inventory=inventory)

        trainer = training.TRAINERS[type(chosen)](
            settings=chosen,
            seed=seed,
            own_pitch=reference_pitch,
            supervised=supervised,
            keep_tube=keep_tube,
            live=live,
        )

        def first() -> PatModel:
            if not supervised:
                training.require_speech(gather, chosen)
            if continued:
                return replace(continued, settings=chosen)
            model: PatModel = trainer.begin(gather, parent, inventory.phones if supervised else ())
            return model

        model: PatModel = trainer.iterate(gather, first, found.checkpoint)
        model = trainer.finish(gather, model, with_clean=clean is not None)
        facts = {"started_from": origin, "reference_pitch": reference_pitch, "seed": seed}
        summary = {"recordings": found.recordings} | model.summary | facts | models.notes(parent, note)
        trained: PatModel = replace(model, summary=summary)
        return models.written(trained, found.file)


def _with_phones(
    gather: Gather, settings: TubeSettings, asked: Mapping[str, Any], known: tuple[str, ...]
) -> tuple[TubeSettings, supervision.PhoneInventory]:
    """The labels' phones, and settings with a cluster for each, within any counts that were `asked` for.

    Phones that are `known` from an earlier model keep their clusters.
    """
    label_counts: supervision.LabelCounts = Counter()
    for own in gather(supervision.label_counts, "labels"):
        label_counts.update(own)
    names = phone_names.unify([*(spelling for spelling, _ in label_counts), *known])
    if known:
        numbers = {phone_names.SILENCE: -1} | {names[phone]: number for number, phone in enumerate(known)}
        if new := sorted(set(names.values()) - numbers.keys()):
            raise InputError(
                f"the model lacks the phones {' '.join(new[:10])}; train on all the speech without --init"
            )
        spelled = {spelling: numbers[name] for spelling, name in names.items()}
        return settings, supervision.PhoneInventory(known, settings.voiced_clusters, spelled)
    unvoiced = asked.get("unvoiced_clusters") != 0
    inventory = supervision.PhoneInventory.of(label_counts, names, phone_names.SILENCE, unvoiced=unvoiced)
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
