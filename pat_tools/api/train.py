"""`pat-train`."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pat_tools.api import models, training
from pat_tools.api.choices import check_fit
from pat_tools.api.takes import Lesson, Reader, reference_of
from pat_tools.checked import choose_preset
from pat_tools.corpus import references
from pat_tools.corpus.inputs import AnyInputs, Inputs, Name
from pat_tools.corpus.labelling import Labels
from pat_tools.corpus.workers import Progress, workers
from pat_tools.errors import UsageError
from pat_tools.pat.model import Model
from pat_tools.pat.settings import DEFAULT, PRESETS
from pat_tools.pat.take import Take

Result = TypeVar("Result")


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
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Train a PAT model, and save it to `output` if that is given.

    `settings` override those of `init`, or else of `preset`. Where the built-in model fits them, the
    tube and calibrations start from it, unless `from_scratch`; with `keep_tube` they stay as they are.
    `reference_pitch` takes pitch and voicing from the `.f0.csv` beside each input. `supervised` gives each
    phone a cluster, by the labels beside each input or in `labels`. `clean` has each input without its
    noise, for the enhancer to learn from. `note` is kept in the model, for credits.
    """
    if init is not None and from_scratch:
        raise UsageError("--init and --from-scratch exclude each other")
    if not supervised and (labels is not None or tier is not None):
        raise UsageError("--labels and --tier need --supervised")
    parent = None if init is None else models.load_model(init)
    chosen = (
        parent.settings if parent and preset is None else choose_preset(PRESETS, preset).settings
    ).changed(settings or {})
    origin = "a given model" if parent else "nothing"
    continued = None  # the model whose clusters go on
    if parent:
        check_fit(parent, chosen)
        if parent.settings.same_clusters(chosen) and supervised == bool(parent.phones):
            continued = parent
        elif parent.settings.same_clusters(chosen) and parent.phones:
            raise UsageError(
                "that model's clusters are phones; go on with --supervised, or give other cluster counts"
            )
    elif not from_scratch and chosen.analysis == DEFAULT.analysis:
        parent, origin = models.load_model(), "the built-in model"
    if (keep_tube or clean is not None) and not chosen.whiten:
        raise UsageError("--keep-tube and --clean do not apply to a model of the paper's kind")
    if keep_tube and (reference_pitch or not parent):
        raise UsageError(
            "--keep-tube excludes --reference-pitch, and needs the built-in model or --init to start from"
        )
    inputs, phone_labels = Inputs.of(inputs), Labels(labels, tier) if supervised else None

    with ExitStack() as stack:
        sources = stack.enter_context(inputs.sources())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pat-")))
        cleans = references.counterparts(sources, clean) if clean is not None else [None] * len(sources)
        lessons = [
            Lesson(source, folder / f"{number}.npy", reference_of(source) if reference_pitch else None, own)
            for number, (source, own) in enumerate(zip(sources, cleans, strict=True))
        ]
        read = [*inputs.lists, init, *(each.reference for each in lessons)]
        read += phone_labels.files_for(sources) if phone_labels else []
        save = stack.enter_context(models.saving(output, [*sources, *cleans], read))
        pool = stack.enter_context(workers(jobs, len(sources), progress))
        reader = Reader(training.guide(chosen, parent), phone_labels, inputs.is_one_file)

        def gather(function: Callable[[Take], Result], stage: str) -> Iterator[Result]:
            return pool.map(partial(reader.apply, function), lessons, stage)

        if supervised:
            chosen, inventory = training.take_stock(
                gather, chosen, settings or {}, continued.phones if continued else ()
            )
            reader = replace(reader, inventory=inventory)
        else:
            training.require_speech(gather, chosen)
        if continued:
            model = replace(continued, settings=chosen)
        else:
            model = training.begin(gather, chosen, parent, seed, inventory.phones if supervised else ())
        model = training.iterate(
            gather, model, keep_tube=keep_tube, own_pitch=reference_pitch, supervised=supervised
        )
        if chosen.whiten and chosen.calibration_epochs and (reference_pitch or not model.calibration):
            model = training.with_calibration(gather, model, seed)
        if clean is not None:
            model = training.with_enhancer(gather, model, seed)
        facts = {"started_from": origin, "reference_pitch": reference_pitch, "seed": seed}
        return save(replace(model, summary=model.summary | facts | models.notes(parent, note)))
