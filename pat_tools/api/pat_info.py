"""`pat-info`."""

import os
from typing import Any

from pat_tools.api.common import models
from pat_tools.api.common.models import Storable
from pat_tools.arguments import public
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.source import Name, is_name
from pat_tools.errors import naming
from pat_tools.formats import kinds, pictures, store
from pat_tools.pat.model import PatModel


@public()
def model_info(path: Storable | Name | None = None, *, plot: Name | None = None) -> dict[str, Any]:
    """The kind, settings and training summary of any model or its file; by default, of the built-in one.

    `plot` is a file for a picture of its envelopes.
    """
    path = models.BUILT_IN if path is None else path
    if plot is not None:
        pictures.check(plot)
        guards.refuse_overwriting([plot], models.files([path]))
        guards.refuse_other_kind(plot, kinds.PICTURE)
    if is_name(path):
        with naming(path):
            model = models.decode(stored := store.read(os.fspath(path)))
    else:
        model, stored = path, store.ModelFile(path.KIND, path.parts())
    facts: dict[str, Any] = {"kind": stored.kind, "format_version": stored.format_version}
    if isinstance(model, PatModel):
        facts["pitch_range_hz"] = [round(limit, 1) for limit in model.settings.pitch_range]
        facts |= {"fingerprint": model.fingerprint, "calibrated": model.has_networks}
    if plot is not None:
        from pat_tools.api.common.envelope_plots import envelopes

        single_file.save(plot, pictures.encode(envelopes(model), plot))
    facts["parameters"] = sum(array.size for array in stored.parts.arrays.values())
    facts |= {"settings": stored.parts.settings, "training": stored.parts.summary}
    return facts | ({"network_inputs": inputs} if (inputs := model.parts().inputs) else {})
