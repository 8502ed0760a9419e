"""The speaker models that a command is given, by their names."""

import os
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from pat_tools.api.common import models, speech
from pat_tools.corpus.source import Name
from pat_tools.errors import InputError, UsageError
from pat_tools.formats.files import STANDARD, files_under
from pat_tools.gmm.background.model import Statistics
from pat_tools.gmm.speaker import Speaker

MODEL_ENDINGS = ".h5", ".hdf5"
type Models = Speaker | Name | Iterable[Speaker | Name] | Mapping[str, Speaker | Name]


def named(given: Models) -> dict[str, Speaker | Name]:
    """Files by their stems, and models by their places."""
    if isinstance(given, Mapping):
        return dict(given)
    found: dict[str, Speaker | Name] = {}
    for place, each in enumerate([given] if isinstance(given, str | os.PathLike | Speaker) else given):
        if isinstance(each, Speaker):
            found[str(place)] = each
            continue
        path = os.fspath(each)
        files = [path]
        if os.path.isdir(path) and not (
            files := [os.path.join(path, name) for name in files_under(path, MODEL_ENDINGS)]
        ):
            raise InputError(f"{path}: found no .h5 models in this folder")
        for file in files:
            if (stem := "stdin" if file == STANDARD else PurePath(file).stem) in found:
                raise UsageError(f"{found[stem]} and {file} would both be named {stem}; rename one")
            found[stem] = file
    return found


def enrolment(name: str, model: Speaker) -> Statistics | None:
    """None for a model of the paper's, or of release 0.1."""
    if model.enrolment is None:
        return None
    if model.summary.get("background") != speech.background().fingerprint:
        raise InputError(
            f"{name} was enrolled in another background model than this release's; train it again"
        )
    return Statistics.of_enrolment(model.enrolment)


def enrolments(given: Mapping[str, Speaker | Name], purpose: str) -> dict[str, Statistics]:
    """For a `purpose` that needs every model to have one."""
    found = {}
    for name, each in given.items():
        if not (own := enrolment(name, models.load(Speaker.KIND, each))):
            raise UsageError(
                f"{purpose} needs calibrated scores, which the model {name} cannot give; "
                "train it again with gmm-train's default preset"
            )
        found[name] = own
    return found
