"""Loading, saving and describing models."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from pat_tools.corpus import outputs
from pat_tools.corpus.inputs import Name
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import pictures, store
from pat_tools.pat.model import KIND, Model
from pat_tools.pat.settings import DEFAULT

BUILT_IN = Path(__file__).parents[1] / "data" / "default.h5"


def load_model(path: Model | Name | None = None) -> Model:
    """A PAT model from a file, from standard input for `-`, or the built-in one."""
    if isinstance(path, Model):
        return path
    if path is None:
        return _built_in()
    with naming(path):
        return _pat_model(store.read(os.fspath(path)))


@cache
def _built_in() -> Model:
    return load_model(BUILT_IN)


def _pat_model(stored: store.Stored) -> Model:
    if stored.kind != KIND:
        raise InputError(f"it is a model of kind {stored.kind!r}, and a {KIND!r} model is needed")
    try:
        settings = DEFAULT.changed(stored.settings)
    except UsageError as error:
        raise InputError(f"it is a damaged model: {error}") from error
    return Model.from_arrays(settings, stored.arrays, stored.summary)


def encode(model: Model) -> bytes:
    summary = model.summary | ({"phones": model.phones} if model.phones else {})
    return store.encode(store.Stored(KIND, model.settings.as_dict(), summary, model.arrays()))


def save_model(model: Model, path: Name) -> None:
    outputs.save(path, encode(model))


def model_info(path: Name | None = None, *, plot: Name | None = None) -> dict[str, Any]:
    """The kind, settings and training summary of any model; by default, of the built-in one.

    `plot` is a file for a picture of its clusters' envelopes.
    """
    path = BUILT_IN if path is None else path
    if plot is not None:
        pictures.check(plot)
        outputs.refuse_overwriting([plot], [path])
    with naming(path):
        stored = store.read(os.fspath(path))
        facts = {"kind": stored.kind, "format_version": stored.format_version}
        if stored.kind == KIND or plot is not None:
            model = _pat_model(stored)
            facts["pitch_range_hz"] = [round(limit, 1) for limit in model.settings.pitch_range]
            facts["fingerprint"] = model.fingerprint
            facts["calibrated"] = model.calibration is not None
    if plot is not None:
        from pat_tools.api.plots import envelopes

        outputs.save(plot, pictures.encode(envelopes(model), plot))
    facts["parameters"] = sum(array.size for array in stored.arrays.values())
    return facts | {"settings": stored.settings, "training": stored.summary}
