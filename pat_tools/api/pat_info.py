"""`pat-info`."""

import os
from typing import Any

from pat_tools.api.common.models import (
    BUILT_IN,
    _decode,
    _kind,
)
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.source import Name
from pat_tools.errors import naming
from pat_tools.formats import kinds, pictures, store
from pat_tools.pat.model import Model


def model_info(path: Name | None = None, *, plot: Name | None = None) -> dict[str, Any]:
    """The kind, settings and training summary of any model; by default, of the built-in one.

    `plot` is a file for a picture of its envelopes.
    """
    path = BUILT_IN if path is None else path
    if plot is not None:
        pictures.check(plot)
        guards.refuse_overwriting([plot], [path])
        guards.refuse_other_kind(plot, kinds.PICTURE)
    with naming(path):
        stored = store.read(os.fspath(path))
        facts = {"kind": stored.kind, "format_version": stored.format_version}
        model = _decode(_kind(stored.kind), stored)
        if isinstance(model, Model):
            facts["pitch_range_hz"] = [round(limit, 1) for limit in model.settings.pitch_range]
            facts["fingerprint"] = model.fingerprint
            facts["calibrated"] = model.calibration is not None
    if plot is not None:
        from pat_tools.api.common.plots import envelopes

        single_file.save(plot, pictures.encode(envelopes(model), plot))
    facts["parameters"] = sum(array.size for array in stored.arrays.values())
    return facts | {"settings": stored.settings, "training": stored.summary}
