"""The one place where a file's PAT model gets its class."""

from pat_tools.checked import ModelParts
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.model import PatModel


def from_parts(parts: ModelParts) -> PatModel:
    if parts.settings.get("whiten", True):
        return DefaultModel.from_parts(parts)
    from pat_tools.pat.paper import PaperModel

    return PaperModel.from_parts(parts)
